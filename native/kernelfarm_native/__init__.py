"""C and C++ sources that ship as package data."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent

"""The `kernelfarm` command."""


def main() -> None:
    from kernelfarm.cli.app import run_app

    run_app()

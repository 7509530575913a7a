// Vector computation: the register API, and the memory-based API that is built on it.
#pragma once

#include "kfsim/numbers.h"
#include "kfsim/reg/arithmetic.h"
#include "kfsim/reg/cast.h"
#include "kfsim/reg/load_store.h"
#include "kfsim/reg/mask.h"
#include "kfsim/reg/rearrange.h"
#include "kfsim/reg/reduce.h"
#include "kfsim/reg/unaligned.h"
#include "kfsim/vec/arithmetic.h"
#include "kfsim/vec/cast.h"
#include "kfsim/vec/compare.h"
#include "kfsim/vec/compound.h"
#include "kfsim/vec/fill.h"
#include "kfsim/vec/rearrange.h"
#include "kfsim/vec/reduce.h"
#include "kfsim/vec/sort.h"

// Ascend C for the 950's vector core, on a host compiler.
#pragma once

#include "kfsim/atomic.h"
#include "kfsim/compute.h"
#include "kfsim/data_copy.h"
#include "kfsim/data_copy_nd.h"
#include "kfsim/debug.h"
#include "kfsim/launch.h"
#include "kfsim/named_launch.h"
#include "kfsim/numbers.h"
#include "kfsim/older.h"
#include "kfsim/pipe.h"
#include "kfsim/progression.h"
#include "kfsim/std.h"
#include "kfsim/sync.h"
#include "kfsim/system.h"

// The number types of Ascend C. Host code may use them too.
#pragma once

#include "kfsim/numbers/scalar_cast.h"
#include "kfsim/numbers/types.h"

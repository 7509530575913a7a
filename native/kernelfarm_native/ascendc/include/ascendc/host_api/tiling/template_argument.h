// Lists of template arguments for the vendor's build. A job names its one instance itself.
#pragma once

#define ASCENDC_TPL_ARGS_DECL(...)
#define ASCENDC_TPL_SEL(...)

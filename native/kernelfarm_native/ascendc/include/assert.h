// Stands in front of the C library's header, which redefines `assert` at every inclusion: a
// kernel's assert also takes a format and values.
#include_next <assert.h>

#if defined(ascendc_assert) && !defined(NDEBUG)
#undef assert
#define assert(...) ascendc_assert(__VA_ARGS__)
#endif

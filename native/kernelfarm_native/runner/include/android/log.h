// For builds without the NDK: what would go to logcat goes to stderr, where the job's user sees it.
#pragma once

#include <stdarg.h>
#include <stdio.h>

typedef enum android_LogPriority {
  ANDROID_LOG_UNKNOWN,
  ANDROID_LOG_DEFAULT,
  ANDROID_LOG_VERBOSE,
  ANDROID_LOG_DEBUG,
  ANDROID_LOG_INFO,
  ANDROID_LOG_WARN,
  ANDROID_LOG_ERROR,
  ANDROID_LOG_FATAL,
  ANDROID_LOG_SILENT
} android_LogPriority;

static inline int __android_log_vprint(int priority, const char* tag, const char* format,
                                       va_list values) {
  (void)priority;
  fprintf(stderr, "%s: ", tag ? tag : "");
  vfprintf(stderr, format, values);
  return fputc('\n', stderr) != EOF;
}

static inline int __android_log_print(int priority, const char* tag, const char* format, ...) {
  va_list values;
  va_start(values, format);
  int written = __android_log_vprint(priority, tag, format, values);
  va_end(values);
  return written;
}

static inline int __android_log_write(int priority, const char* tag, const char* text) {
  return __android_log_print(priority, tag, "%s", text);
}

// Labels for the vendor's profiler. Every launch is profiled here anyway, under its kernel's name.
#pragma once

#include <functional>
#include <string_view>

#include "acl/acl.h"

constexpr uint16_t ACL_PROF_EVENT_ATTR_VERSION = 1;
constexpr uint32_t ACL_PROF_MESSAGE_TYPE_TENSOR_INFO = 0;

struct aclprofTensor {
  uint32_t type;
  uint32_t format;
  uint32_t dataType;
  uint32_t shapeDim;
  uint32_t shape[8];
};

struct aclprofTensorInfo {
  uint64_t opNameId;
  uint64_t opTypeId;
  uint32_t resv;
  uint32_t tensorNum;
  uint32_t kernelType;
  uint32_t blockNums;
  void* stream;
  aclprofTensor* tensors;
};

struct aclprofEventAttributes {
  uint16_t version;
  uint16_t size;
  uint32_t messageType;
  union {
    aclprofTensorInfo* tensorInfo;
  } message;
};

inline uint64_t aclprofStr2Id(const char* text) { return std::hash<std::string_view>()(text); }
inline aclError aclprofRangePushEx(aclprofEventAttributes*) { return ACL_SUCCESS; }
inline aclError aclprofRangePop() { return ACL_SUCCESS; }

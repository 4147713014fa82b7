#pragma once

#include <hip/hip_runtime.h>

constexpr int kMaxBlockSize = 256;

inline int blocks_for(int items, int block_size) { return (items + block_size - 1) / block_size; }

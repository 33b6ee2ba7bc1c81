#pragma once

#include <cstdint>
#include <string>

#include "oracle/graph/session.hpp"

namespace faultline::oracle {

/// Sets the core count for LibTorch and for our own loops.
void use_threads(int count);

/// From now on, training and the networks that have a graph run on a GPU. Processes on one machine
/// take its GPUs in the order of their `turn`. Throws when LibTorch has no CUDA, or there is no
/// GPU.
void use_gpu(int turn);
void use_cpu();
bool is_on_gpu();
int gpu_number();
bool is_out_of_gpu_memory(const std::exception& error);

/// A graph's forward passes on LibTorch, and so on the GPU where one is in use. The rows of threads
/// that call it at once are run together.
Forward forward_on_torch(Graph graph);

/// Seeds LibTorch's own random stream, which dropout draws from.
void seed_torch(std::uint64_t seed);

/// True when the device multiplies bfloat16 in hardware, which makes training faster.
bool has_fast_bfloat16();
bool cpu_has_bfloat16();

/// The library that does LibTorch's matrix products, when it is Debian's reference BLAS, which is
/// 25 times slower than MKL; otherwise empty.
std::string slow_blas_in_use();

std::string torch_version();

}  // namespace faultline::oracle

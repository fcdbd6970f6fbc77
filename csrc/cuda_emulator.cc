// Runs the CUDA kernels on a CPU, for tests/layers/test_cuda_kernels.py. It is a program of its
// own, and setup.py builds no .cc file.
//
// Blocks run in turn. A block's threads are fibers, and each runs from one barrier to the next, the
// last thread first. So __shfl_down_sync finds its value waiting, and thread 0 writes late.
#include <c10/util/BFloat16.h>
#include <c10/util/Half.h>
#include <ucontext.h>

#include <cassert>
#include <functional>
#include <iostream>
#include <string>
#include <vector>

#define __CUDA_ARCH_LIST__ 900
#define __device__
#define __global__
#define __launch_bounds__(...)
#define __shared__ static

struct alignas(16) float4 {
  float x, y, z, w;
};

struct {
  unsigned x;
} blockIdx, threadIdx;

struct Thread {
  ucontext_t context;
  bool done;
  std::vector<double> shuffled;  // Every value that it has offered.
  std::vector<char> stack = std::vector<char>(1 << 16);
};

std::vector<Thread> threads;
ucontext_t scheduler;
std::function<void()> kernel_call;

void __syncthreads() {
  swapcontext(&threads[threadIdx.x].context, &scheduler);
}

template <typename T>
T __shfl_down_sync(unsigned, T value, int offset) {
  const int source = threadIdx.x % 32 + offset < 32 ? threadIdx.x + offset : threadIdx.x;
  threads[threadIdx.x].shuffled.push_back(value);
  return threads[source].shuffled.at(threads[threadIdx.x].shuffled.size() - 1);
}

template <typename T>
void atomicAdd(T* to, T value) {
  *to += value;
}

void atomicAdd(float4* to, float4 value) {
  *to = {to->x + value.x, to->y + value.y, to->z + value.z, to->w + value.w};
}

void run_block() {
  for (Thread& thread : threads) {
    thread.done = false;
    thread.shuffled.clear();
    getcontext(&thread.context);
    thread.context.uc_stack = {.ss_sp = thread.stack.data(), .ss_size = thread.stack.size()};
    thread.context.uc_link = &scheduler;
    makecontext(&thread.context, [] { kernel_call(), threads[threadIdx.x].done = true; }, 0);
  }
  while (!threads[0].done) {
    for (threadIdx.x = threads.size(); threadIdx.x-- > 0;) {
      Thread& thread = threads[threadIdx.x];
      swapcontext(&scheduler, &thread.context);
      // All threads must meet the same barriers and shuffles.
      assert(thread.done == threads.back().done);
      assert(thread.shuffled.size() == threads.back().shuffled.size());
    }
  }
}

#include "cuda_kernels.h"

template <typename Kernel, typename... Data>
void bcsr::cuda::launch(Kernel kernel, const Plan& plan, Data*... data) {
  threads.resize(kThreads);
  kernel_call = [&] { kernel(plan, data...); };
  for (blockIdx.x = 0; blockIdx.x < plan.blocks(); ++blockIdx.x) {
    run_block();
  }
}

// A tensor, which arrives on stdin as "size offset:bytes" and leaves on stdout as bytes. It has an
// allocation of its own, so that AddressSanitizer knows its bounds.
template <typename T>
struct Buffer {
  size_t size, offset;
  T* data;

  Buffer() {
    (std::cin >> size >> offset).ignore();
    data = new (std::align_val_t{64}) T[offset + size] + offset;
    std::cin.read(reinterpret_cast<char*>(data), size * sizeof(T));
  }

  void write() const { std::cout.write(reinterpret_cast<char*>(data), size * sizeof(T)); }
};

template <typename Stored, typename T>
void run_passes(const bcsr::Problem& p) {
  using Passes = bcsr::cuda::Passes<Stored, T>;
  Buffer<Stored> input, grad, output;
  Buffer<T> rois, grad_input, grad_rois;
  Buffer<int32_t> winners;
  Passes::forward(p, input.data, rois.data, output.data, winners.data);
  Passes::backward_input(p, grad.data, winners.data, rois.data, grad_input.data);
  Passes::backward_rois(p, grad.data, winners.data, input.data, rois.data, grad_rois.data);
  output.write(), grad_input.write(), grad_rois.write();
}

int main() {
  std::string dtype;
  bcsr::Problem p;
  std::cin >> dtype >> p.images >> p.channels >> p.height >> p.width >> p.rois >> p.out_height >>
      p.out_width >> p.spatial_scale >> p.sampling_ratio >> p.aligned >> p.take_max >>
      p.channels_last;
  dtype == "torch.float64"       ? run_passes<double, double>(p)
      : dtype == "torch.float32" ? run_passes<float, float>(p)
      : dtype == "torch.float16" ? run_passes<c10::Half, float>(p)
                                 : run_passes<c10::BFloat16, float>(p);
}

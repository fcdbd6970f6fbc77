// The CUDA kernels. A block works on one roi, and a thread on a few channels of one cell, so that
// the thread locates each sample once for all of them.
#include <ATen/Context.h>
#include <ATen/Dispatch.h>
#include <ATen/OpMathType.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>

#include <algorithm>
#include <type_traits>

#include "bezier_align.h"

namespace bcsr::cuda {
namespace {

constexpr int kThreads = 256;
constexpr int kWarpSize = 32;
constexpr int kMaxBlocksPerRoi = 65535;
constexpr int kSlots = 8;  // The channels of one thread.

// The threads that share a cell.
BCSR_INLINE int lanes(const Problem& p) {
  return (p.channels + kSlots - 1) / kSlots;
}

// One thread's cell and channels. Neighbouring threads write neighbouring elements.
struct Item {
  const Problem& p;
  int cell, lane;

  __device__ Item(const Problem& p, int64_t index)
      : p(p),
        cell(p.channels_last ? index / lanes(p) : index % p.cells()),
        lane(p.channels_last ? index % lanes(p) : index / p.cells()) {}

  // The distance in elements between neighbouring pixels or cells.
  __device__ int64_t step() const { return p.channels_last ? p.channels : 1; }

  // The index of an element in a tensor whose planes hold `area` elements.
  __device__ int64_t index(int64_t batch, int64_t area, int channel, int position) const {
    return batch * p.channels * area + channel * (p.channels_last ? 1 : area) + position * step();
  }

  __device__ int64_t output_index(int channel) const {
    return index(blockIdx.x, p.cells(), channel, cell);
  }

  template <typename T>
  __device__ int64_t input_index(const Patch<T>& patch, Sample<T> sample, int channel) const {
    return index(patch.image, p.pixels(), channel, sample.pixel(p));
  }

  template <typename T, typename Stored>
  __device__ Corners<T> load(
      const Stored* input, const Patch<T>& patch, Sample<T> sample, int channel) const {
    return Corners<T>::load(
        input + input_index(patch, sample, channel), p.right() * step(), p.down() * step());
  }

  // Calls visit(slot, channel).
  template <typename Visit>
  __device__ void for_each_channel(Visit visit) const {
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
      const int channel = lane + slot * lanes(p);
      if (channel < p.channels) {
        visit(slot, channel);
      }
    }
  }

  // Calls visit(sample, pooling, u, v).
  template <bool kMax, typename T, typename Visit>
  __device__ void for_each_sample(const Patch<T>& patch, Visit visit) const {
    for (int iy = 0; iy < patch.grid_height; ++iy) {
      const T v = patch.v(cell / p.out_width, iy);
      for (int ix = 0; ix < patch.grid_width; ++ix) {
        const T u = patch.u(cell % p.out_width, ix);
        visit(Sample<T>::locate(p, patch.column(u).at(v)), Pooling<T, kMax>(patch, iy, ix), u, v);
      }
    }
  }
};

template <typename Visit>
__device__ void for_each_item(const Problem& p, Visit visit) {
  const int64_t count = p.cells() * lanes(p);
  for (int64_t i = blockIdx.y * kThreads + threadIdx.x; i < count; i += gridDim.y * kThreads) {
    visit(Item(p, i));
  }
}

template <typename T>
__device__ Patch<T> block_patch(const Problem& p, const T* rois) {
  return Patch<T>(p, rois + int64_t{blockIdx.x} * kRoiSize);
}

// Adds the sum of `value` over the warp to `total`.
template <typename T>
__device__ void add_warp_sum(T* total, T value) {
  for (int offset = kWarpSize / 2; offset > 0; offset /= 2) {
    value += __shfl_down_sync(0xffffffff, value, offset);
  }
  if (threadIdx.x % kWarpSize == 0) {
    atomicAdd(total, value);
  }
}

template <bool kMax, typename Stored, typename T>
__global__ __launch_bounds__(kThreads) void forward_kernel(
    const Problem p, const Stored* input, const T* rois, Stored* output, int32_t* winners) {
  const Patch<T> patch = block_patch(p, rois);
  for_each_item(p, [&](Item item) {
    T pooled[kSlots] = {};
    int32_t best[kSlots] = {};
    item.for_each_sample<kMax>(patch, [&](Sample<T> sample, Pooling<T, kMax> pooling, T, T) {
      item.for_each_channel([&](int slot, int c) {
        const T value = sample.weights().dot(item.load(input, patch, sample, c));
        pooling.forward(value, pooled, best, slot);
      });
    });
    item.for_each_channel([&](int slot, int c) {
      output[item.output_index(c)] = static_cast<Stored>(pooled[slot]);
      if (kMax) {
        winners[item.output_index(c)] = best[slot];
      }
    });
  });
}

template <bool kMax, typename Stored, typename T>
__global__ __launch_bounds__(kThreads) void backward_input_kernel(
    const Problem p, const Stored* grad, const int32_t* winners, const T* rois, T* grad_input) {
  const Patch<T> patch = block_patch(p, rois);
  for_each_item(p, [&](Item item) {
    const int64_t right = p.right() * item.step(), down = p.down() * item.step();
    item.for_each_sample<kMax>(patch, [&](Sample<T> sample, Pooling<T, kMax> pooling, T, T) {
      item.for_each_channel([&](int, int c) {
        const int64_t i = item.output_index(c);
        const T g = pooling.backward(static_cast<T>(grad[i]), winners, i);
        if (g != 0) {
          T* pixel = grad_input + item.input_index(patch, sample, c);
          (sample.weights() * g).scatter(pixel, right, down, [](T* to, T x) { atomicAdd(to, x); });
        }
      });
    });
  });
}

template <bool kMax, typename Stored, typename T>
__global__ __launch_bounds__(kThreads) void backward_rois_kernel(
    const Problem p, const Stored* grad, const int32_t* winners, const Stored* input, const T* rois,
    T* grad_rois) {
  const Patch<T> patch = block_patch(p, rois);
  Point<T> grad_points[8] = {};
  for_each_item(p, [&](Item item) {
    item.for_each_sample<kMax>(patch, [&](Sample<T> sample, Pooling<T, kMax> pooling, T u, T v) {
      Corners<T> sums{};
      item.for_each_channel([&](int, int c) {
        const int64_t i = item.output_index(c);
        const T g = pooling.backward(static_cast<T>(grad[i]), winners, i);
        sums = sums + item.load(input, patch, sample, c) * g;
      });
      Column<T> grad_column{};
      grad_column.add_gradient(v, sample.gradient(sums));
      patch.add_gradient(u, grad_column, grad_points);
    });
  });
  T* coordinates = grad_rois + int64_t{blockIdx.x} * kRoiSize + 1;
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    add_warp_sum(coordinates + 2 * i, grad_points[i].x);
    add_warp_sum(coordinates + 2 * i + 1, grad_points[i].y);
  }
}

// Calls run(Stored{}, T{}, std::bool_constant<kMax>{}) on the device of `stored`.
template <typename Run>
void dispatch(const Problem& p, const at::Tensor& stored, Run run) {
  const c10::cuda::CUDAGuard guard(stored.device());
  const at::ScalarType dtype = stored.scalar_type();
  AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, dtype, "bezier_align", [&] {
    const at::opmath_type<scalar_t> zero = 0;
    p.take_max ? run(scalar_t{}, zero, std::true_type{}) : run(scalar_t{}, zero, std::false_type{});
  });
}

template <typename Kernel, typename... Arguments>
void launch(Kernel kernel, const Problem& p, Arguments... arguments) {
  const int64_t blocks = (p.cells() * lanes(p) + kThreads - 1) / kThreads;
  const dim3 grid(p.rois, std::min<int64_t>(blocks, kMaxBlocksPerRoi));
  kernel<<<grid, kThreads, 0, c10::cuda::getCurrentCUDAStream()>>>(p, arguments...);
  C10_CUDA_KERNEL_LAUNCH_CHECK();
}

struct Kernels {
  static at::ScalarType storage_type(at::ScalarType input) { return input; }

  static void forward(
      const Problem& p, const at::Tensor& input, const at::Tensor& rois, at::Tensor& output,
      at::Tensor& winners) {
    dispatch(p, input, [&](auto stored, auto zero, auto take_max) {
      using Stored = decltype(stored);
      using T = decltype(zero);
      launch(
          forward_kernel<decltype(take_max)::value, Stored, T>, p, input.const_data_ptr<Stored>(),
          rois.const_data_ptr<T>(), output.data_ptr<Stored>(), winners.data_ptr<int32_t>());
    });
  }

  static void backward_input(
      const Problem& p, const at::Tensor& grad, const at::Tensor& winners, const at::Tensor& rois,
      at::Tensor& grad_input) {
    at::globalContext().alertNotDeterministic("bezier_align_backward_input");
    dispatch(p, grad, [&](auto stored, auto zero, auto take_max) {
      using Stored = decltype(stored);
      using T = decltype(zero);
      launch(
          backward_input_kernel<decltype(take_max)::value, Stored, T>, p,
          grad.const_data_ptr<Stored>(), winners.const_data_ptr<int32_t>(),
          rois.const_data_ptr<T>(), grad_input.data_ptr<T>());
    });
  }

  static void backward_rois(
      const Problem& p, const at::Tensor& grad, const at::Tensor& winners, const at::Tensor& input,
      const at::Tensor& rois, at::Tensor& grad_rois) {
    at::globalContext().alertNotDeterministic("bezier_align_backward_rois");
    dispatch(p, grad, [&](auto stored, auto zero, auto take_max) {
      using Stored = decltype(stored);
      using T = decltype(zero);
      launch(
          backward_rois_kernel<decltype(take_max)::value, Stored, T>, p,
          grad.const_data_ptr<Stored>(), winners.const_data_ptr<int32_t>(),
          input.const_data_ptr<Stored>(), rois.const_data_ptr<T>(), grad_rois.data_ptr<T>());
    });
  }
};

}  // namespace

TORCH_LIBRARY_IMPL(bcsr, CUDA, library) {
  register_kernels<Kernels>(library);
}

}  // namespace bcsr::cuda

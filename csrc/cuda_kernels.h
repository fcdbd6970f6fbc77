// The CUDA kernels. They use nothing of ATen or of the CUDA runtime, so that cuda_emulator.cc can
// run them on a CPU.
//
// A block works on part of one roi, whose patch it builds once, in shared memory. A thread takes
// one item at a time: a few channels of a few cells, one above another. The rows share each
// evaluation of the curves, the channels share each sample, and no load of a sweep needs a branch,
// so they can all be in flight together.
//
// The kernels are safe for any values in the rois, which are checked while they run.
#pragma once

#include <algorithm>
#include <type_traits>

#include "cuda_plan.h"

namespace bcsr::cuda {

// The blocks that a multiprocessor should hold, which sets a thread's registers: 128, 168 or 255.
// Left to itself, the compiler saves registers by waiting for a few loads at a time.
template <typename T, bool kMax>
constexpr int kResidentBlocks = sizeof(T) > 4 ? 2 : kMax ? 3 : 4;

// Whether every architecture in this build has atomicAdd for float4.
constexpr bool kVectorAtomics = std::min({__CUDA_ARCH_LIST__}) >= 900;

// One position of the sampling grid, in each row of an item.
template <typename T, bool kMax>
struct Sweep {
  Pooling<T, kMax> pooling;
  T u, v[kRows];
  Sample<T> samples[kRows];

  // Reads the four pixels around each sample, in each channel of `map`.
  template <typename Stored, int kWidth>
  __device__ void gather(
      const Plan& p, const Slice<const Stored, kWidth>& map, Corners<T> corners[][kWidth]) const {
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const int top = samples[r].pixel(p), bottom = top + p.to_bottom;
      const auto a = map.load(top), b = map.load(top + p.to_right);
      const auto c = map.load(bottom), d = map.load(bottom + p.to_right);
      for (int slot = 0; slot < kWidth; ++slot) {
        corners[r][slot] = {T(a.slots[slot]), T(b.slots[slot]), T(c.slots[slot]), T(d.slots[slot])};
      }
    }
  }

  // Spreads `grad` over the four pixels around the sample in row r.
  template <int kWidth>
  __device__ void scatter(
      const Plan& p, const Slice<T, kWidth>& map, int r, Pack<T, kWidth> grad) const {
    const int top = samples[r].pixel(p), bottom = top + p.to_bottom;
    const Corners<T> weights = samples[r].weights();
    map.add(top, grad * weights.top_left);
    map.add(top + p.to_right, grad * weights.top_right);
    map.add(bottom, grad * weights.bottom_left);
    map.add(bottom + p.to_right, grad * weights.bottom_right);
  }
};

template <typename T, int kWidth>
class Item {
 public:
  // Items are numbered in the order of the output's memory.
  __device__ Item(const Plan& p, const Patch<T>& patch, int64_t index) : p_(p), patch_(patch) {
    const int strips = p.bands * p.out_width, inner = p.channels_last ? p.lanes : strips;
    const int slow = index / inner, fast = index % inner;
    const unsigned strip = p.channels_last ? slow : fast;
    lane_ = p.channels_last ? fast : slow;
    first_row_ = strip / p.out_width * kRows;
    col_ = strip % p.out_width;
  }

  // A row past the output's last stands for the first row, and must contribute nothing.
  __device__ bool has(int r) const { return first_row_ + r < p_.out_height; }
  __device__ int cell(int r) const { return row(r) * p_.out_width + col_; }

  // This item's channels of a tensor that is shaped like the input, or like the output.
  template <typename Element>
  __device__ Slice<Element, kWidth> in_map(Element* data) const {
    return {p_, data, p_.map, patch_.image, lane_};
  }

  template <typename Element>
  __device__ Slice<Element, kWidth> in_output(Element* data) const {
    return {p_, data, p_.out, p_.roi(), lane_};
  }

  // Writes a pack for each row to this item's cells.
  template <typename Stored, typename Value>
  __device__ void store(Stored* data, const Pack<Value, kWidth>* rows) const {
    const auto slice = in_output(data);
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      if (has(r)) {
        slice.store(cell(r), rows[r].template to<Stored>());
      }
    }
  }

  // Calls visit(sweep), in the order that decides ties for the maximum.
  template <bool kMax, typename Visit>
  __device__ void for_each_sweep(Visit visit) const {
    for (int iy = 0; iy < patch_.grid_height; ++iy) {
#pragma unroll 1
      for (int ix = 0; ix < patch_.grid_width; ++ix) {
        Sweep<T, kMax> sweep{{patch_, iy, ix}, patch_.u(col_, ix)};
        const Column<T> column = patch_.column(sweep.u);
#pragma unroll
        for (int r = 0; r < kRows; ++r) {
          sweep.v[r] = patch_.v(row(r), iy);
          sweep.samples[r] = Sample<T>::locate(p_, column.at(sweep.v[r]));
        }
        visit(sweep);
      }
    }
  }

 private:
  __device__ int row(int r) const { return has(r) ? first_row_ + r : first_row_; }

  const Plan& p_;
  const Patch<T>& patch_;
  int lane_, first_row_, col_;
};

// Calls visit(patch, item) for this thread's items, unless the roi names no image. Every thread of
// the block must call it, once.
template <int kWidth, typename T, typename Visit>
__device__ void for_each_item(const Plan& p, const T* rois, Visit visit) {
  __shared__ Patch<T> patch;
  const T* roi = rois + int64_t{p.roi()} * kRoiSize;
  const bool valid = p.has_image(roi[0]);
  if (valid && threadIdx.x == 0) {
    patch = Patch<T>(p, roi);
  }
  __syncthreads();
  const int64_t begin = p.part() * p.span, end = begin + p.span;
  for (int64_t i = begin + threadIdx.x; valid && i < end && i < p.items; i += kThreads) {
    visit(patch, Item<T, kWidth>(p, patch, i));
  }
}

// The gradient of an item's outputs; zero in the rows and slots that it lacks.
template <typename T, int kWidth, bool kMax>
class OutputGradient {
 public:
  template <typename Stored>
  __device__ OutputGradient(
      const Item<T, kWidth>& item, const Stored* grad, const int32_t* winners) {
    const auto slice = item.in_output(grad);
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const auto values = slice.load(item.cell(r));
      for (int slot = 0; slot < kWidth; ++slot) {
        grad_[r].slots[slot] = item.has(r) && slice.has(slot) ? T(values.slots[slot]) : T(0);
      }
      if constexpr (kMax) {
        winners_[r] = item.in_output(winners).load(item.cell(r));
      }
    }
  }

  // The part of it that falls to the sample in row r.
  __device__ Pack<T, kWidth> of(const Sweep<T, kMax>& sweep, int r) const {
    Pack<T, kWidth> part;
    for (int slot = 0; slot < kWidth; ++slot) {
      part.slots[slot] = sweep.pooling.backward(grad_[r].slots[slot], winners_[r].slots, slot);
    }
    return part;
  }

 private:
  Pack<T, kWidth> grad_[kRows];
  Pack<int32_t, kWidth> winners_[kRows] = {};
};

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

template <int kWidth, bool kMax, typename Stored, typename T>
__global__ __launch_bounds__(kThreads, (kResidentBlocks<T, kMax>)) void forward_kernel(
    const Plan p, const Stored* input, const T* rois, Stored* output, int32_t* winners) {
  for_each_item<kWidth>(p, rois, [&](const Patch<T>&, const Item<T, kWidth>& item) {
    const auto map = item.in_map(input);
    Pack<T, kWidth> pooled[kRows] = {};
    Pack<int32_t, kWidth> best[kRows] = {};
    item.template for_each_sweep<kMax>([&](const Sweep<T, kMax>& sweep) {
      Corners<T> corners[kRows][kWidth];
      sweep.gather(p, map, corners);
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        for (int slot = 0; slot < kWidth; ++slot) {
          const T value = sweep.samples[r].weights().dot(corners[r][slot]);
          sweep.pooling.forward(value, pooled[r].slots, best[r].slots, slot);
        }
      }
    });
    item.store(output, pooled);
    if constexpr (kMax) {
      item.store(winners, best);
    }
  });
}

template <int kWidth, bool kMax, typename Stored, typename T>
__global__ __launch_bounds__(kThreads, (kResidentBlocks<T, kMax>)) void backward_input_kernel(
    const Plan p, const Stored* grad, const int32_t* winners, const T* rois, T* grad_input) {
  for_each_item<kWidth>(p, rois, [&](const Patch<T>&, const Item<T, kWidth>& item) {
    const auto map = item.in_map(grad_input);
    const OutputGradient<T, kWidth, kMax> gradient(item, grad, winners);
    item.template for_each_sweep<kMax>([&](const Sweep<T, kMax>& sweep) {
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        sweep.scatter(p, map, r, gradient.of(sweep, r));
      }
    });
  });
}

// From the samples to their column, then to the points.
template <int kWidth, bool kMax, typename Stored, typename T>
__global__ __launch_bounds__(kThreads, (kResidentBlocks<T, kMax>)) void backward_rois_kernel(
    const Plan p, const Stored* grad, const int32_t* winners, const Stored* input, const T* rois,
    T* grad_rois) {
  Point<T> grad_points[8] = {};
  for_each_item<kWidth>(p, rois, [&](const Patch<T>& patch, const Item<T, kWidth>& item) {
    const auto map = item.in_map(input);
    const OutputGradient<T, kWidth, kMax> gradient(item, grad, winners);
    item.template for_each_sweep<kMax>([&](const Sweep<T, kMax>& sweep) {
      Column<T> grad_column{};
      Corners<T> corners[kRows][kWidth];
      sweep.gather(p, map, corners);
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        const auto part = gradient.of(sweep, r);
        Corners<T> sums{};
        for (int slot = 0; slot < kWidth; ++slot) {
          sums = sums + corners[r][slot] * part.slots[slot];
        }
        grad_column.add_gradient(sweep.v[r], sweep.samples[r].gradient(sums));
      }
      patch.add_gradient(sweep.u, grad_column, grad_points);
    });
  });
  T* coordinates = grad_rois + int64_t{p.roi()} * kRoiSize + 1;
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    add_warp_sum(coordinates + 2 * i, grad_points[i].x);
    add_warp_sum(coordinates + 2 * i + 1, grad_points[i].y);
  }
}

// Starts kernel(plan, data...) on `plan.blocks()` blocks of kThreads. The includer defines it.
template <typename Kernel, typename... Data>
void launch(Kernel kernel, const Plan& plan, Data*... data);

// Launches choose(width, take_max), whose arguments are integral constants. The width is kWide if
// the channels of all `data` form aligned vectors, and otherwise kNarrow.
template <int kWide, int kNarrow, typename Choose, typename... Data>
void launch_widest(const Problem& p, Choose choose, Data*... data) {
  const auto run = [&](auto width) {
    const auto kernel =
        p.take_max ? choose(width, std::true_type{}) : choose(width, std::false_type{});
    launch(kernel, Plan(p, width), data...);
  };
  const bool vectors = p.channels_last && p.channels % kVector == 0 &&
      ((reinterpret_cast<uintptr_t>(data) % alignof(Pack<Data, kVector>) == 0) && ...);
  vectors ? run(std::integral_constant<int, kWide>{}) : run(std::integral_constant<int, kNarrow>{});
}

// The three passes over tensors of type Stored, with rois and sums of type T.
template <typename Stored, typename T>
struct Passes {
  static void forward(
      const Problem& p, const Stored* input, const T* rois, Stored* output, int32_t* winners) {
    const auto choose = [](auto width, auto take_max) {
      return &forward_kernel<decltype(width)::value, decltype(take_max)::value, Stored, T>;
    };
    launch_widest<kVector, kScalars>(p, choose, input, rois, output, winners);
  }

  // Scalar atomics take one channel to a thread, so that a warp's adds fall in few cache lines.
  static void backward_input(
      const Problem& p, const Stored* grad, const int32_t* winners, const T* rois, T* grad_input) {
    const auto choose = [](auto width, auto take_max) {
      return &backward_input_kernel<decltype(width)::value, decltype(take_max)::value, Stored, T>;
    };
    constexpr int kWide = kVectorAtomics && std::is_same_v<T, float> ? kVector : 1;
    launch_widest<kWide, 1>(p, choose, grad, winners, rois, grad_input);
  }

  static void backward_rois(
      const Problem& p, const Stored* grad, const int32_t* winners, const Stored* input,
      const T* rois, T* grad_rois) {
    const auto choose = [](auto width, auto take_max) {
      return &backward_rois_kernel<decltype(width)::value, decltype(take_max)::value, Stored, T>;
    };
    launch_widest<kVector, kScalars>(p, choose, grad, winners, input, rois, grad_rois);
  }
};

}  // namespace bcsr::cuda

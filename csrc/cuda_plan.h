// How a pass on a GPU is divided into blocks and items, and how an item reaches its channels.
#pragma once

#include <algorithm>
#include <climits>
#include <type_traits>

#include "sampling.h"

namespace bcsr::cuda {

constexpr int kThreads = 128;
constexpr int kWarpSize = 32;
constexpr int kRows = 4;  // The cells of an item.

// The channels of an item, its width.
constexpr int kVector = 4;  // Adjacent and aligned, and so moved by one instruction.
constexpr int kScalars = 3;  // In any layout. Wastes nothing on RGB.

// Distances in elements. A position is a pixel of the map or a cell of the output.
struct Strides {
  int64_t batch, channel;
  int position;

  Strides(const Problem& p, int64_t area)
      : batch(area * p.channels),
        channel(p.channels_last ? 1 : area),
        position(p.channels_last ? p.channels : 1) {}
};

// A problem, divided into items and blocks.
struct Plan : Problem {
  Strides map, out;
  int to_right = right(), to_bottom = down();  // As numbers, lest the kernels branch on them.
  int lanes;  // The items that divide the channels.
  int bands;  // The items that divide the rows.
  int64_t items;  // Of one roi.
  int64_t span;  // The items of one block.
  int parts;  // The blocks of one roi.

  Plan(const Problem& p, int item_width) : Problem(p), map(p, p.pixels()), out(p, p.cells()) {
    // A thread takes several items, which spreads the cost of the patch, once there are blocks
    // enough to fill a large GPU a few times over.
    constexpr int64_t kEnoughBlocks = 2048, kMaxTurns = 4;
    const auto divide_up = [](int64_t a, int64_t b) { return (a + b - 1) / b; };
    lanes = divide_up(channels, item_width);
    bands = divide_up(out_height, kRows);
    items = int64_t{lanes} * bands * out_width;
    const int64_t turns = divide_up(items, kThreads);
    const int64_t wanted = std::max(turns / kMaxTurns, kEnoughBlocks / rois);
    span = divide_up(turns, std::clamp<int64_t>(wanted, 1, INT_MAX / rois)) * kThreads;
    parts = divide_up(items, span);
  }

  int blocks() const { return rois * parts; }

  // A roi's blocks are consecutive, so that they run together and share the cache.
  __device__ int roi() const { return blockIdx.x / parts; }
  __device__ int part() const { return blockIdx.x % parts; }
};

// One value for each channel of an item.
template <typename T, int kWidth>
struct alignas(sizeof(T) * (kWidth == kVector ? kVector : 1)) Pack {
  T slots[kWidth];

  __device__ Pack operator*(T factor) const {
    Pack result;
    for (int slot = 0; slot < kWidth; ++slot) {
      result.slots[slot] = slots[slot] * factor;
    }
    return result;
  }

  template <typename To>
  __device__ Pack<To, kWidth> to() const {
    Pack<To, kWidth> result;
    for (int slot = 0; slot < kWidth; ++slot) {
      result.slots[slot] = static_cast<To>(slots[slot]);
    }
    return result;
  }
};

// An item's channels in one image or roi of a tensor. Neighbouring lanes get neighbouring elements.
template <typename Element, int kWidth>
class Slice {
 public:
  using Values = Pack<std::remove_const_t<Element>, kWidth>;

  __device__ Slice(const Plan& p, Element* data, Strides strides, int batch, int lane)
      : step_(strides.position * sizeof(Element)) {
    for (int slot = 0; slot < kWidth; ++slot) {
      const int channel = kWidth == kVector ? lane * kVector + slot : lane + slot * p.lanes;
      has_[slot] = kWidth != kScalars || channel < p.channels;
      slots_[slot] = data + batch * strides.batch + (has_[slot] ? channel : lane) * strides.channel;
    }
  }

  // A slot past the last channel loads the first slot's value, and stores nothing.
  __device__ bool has(int slot) const { return has_[slot]; }

  __device__ Values load(int position) const {
    if constexpr (kWidth == kVector) {
      return *reinterpret_cast<const Values*>(address(0, position));
    } else {
      Values values;
      for (int slot = 0; slot < kWidth; ++slot) {
        values.slots[slot] = *address(slot, position);
      }
      return values;
    }
  }

  __device__ void store(int position, Values values) const {
    if constexpr (kWidth == kVector) {
      *reinterpret_cast<Values*>(address(0, position)) = values;
    } else {
      for (int slot = 0; slot < kWidth; ++slot) {
        if (has(slot)) {
          *address(slot, position) = values.slots[slot];
        }
      }
    }
  }

  // Adds atomically. Skips zeros: those of samples outside the map would all queue for its edge.
  __device__ void add(int position, Values values) const {
    const Element* v = values.slots;
    if constexpr (kWidth == kVector) {
      // A dependent type, so that the call is not looked up for GPUs that lack it.
      using Vector = std::enable_if_t<std::is_same_v<Element, float>, float4>;
      if ((v[0] != 0) | (v[1] != 0) | (v[2] != 0) | (v[3] != 0)) {
        atomicAdd(reinterpret_cast<Vector*>(address(0, position)), Vector{v[0], v[1], v[2], v[3]});
      }
    } else {
      static_assert(kWidth == 1);
      if (v[0] != 0) {
        atomicAdd(address(0, position), v[0]);
      }
    }
  }

 private:
  // In bytes and unsigned, which makes it one multiply-add.
  __device__ Element* address(int slot, uint32_t position) const {
    using Byte = std::conditional_t<std::is_const_v<Element>, const char, char>;
    const uint64_t offset = uint64_t{position} * step_;
    return reinterpret_cast<Element*>(reinterpret_cast<Byte*>(slots_[slot]) + offset);
  }

  Element* slots_[kWidth];
  bool has_[kWidth];
  std::conditional_t<sizeof(Element) <= 4, uint32_t, uint64_t> step_;  // Under 2^30 elements.
};

}  // namespace bcsr::cuda

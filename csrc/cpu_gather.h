// Fetches the pixels around a sweep's samples into tables that vectorised loops can read.
//
// The two pixels of a row are adjacent in memory, so one load fetches a pair of values. That is
// several times faster than the processor's gather instructions.
#pragma once

#include <type_traits>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "cpu_tile.h"

namespace bcsr::cpu {

// Two rows of a CornerTable: the same column of pixels, above and below the samples.
template <typename T>
struct Side {
  T *top, *bottom;

  Side(CornerTable<T>& table, int right)
      : top(table.fields[right]), bottom(table.fields[2 + right]) {}
};

// Reads data[at] into `a` and data[at + gap] into `b`, where `at` is each sample's pixel times
// kChannels, and likewise one row down. The same place `ahead` elements on is prefetched.
template <int kChannels, typename T>
void gather_pairs(
    const Problem& p, const Sweep<T>& sweep, const T* data, int gap, int64_t ahead, Side<T> a,
    Side<T> b) {
  const T* below = data + int64_t{p.down()} * kChannels;
  const auto at = [&](int i) { return int64_t{sweep.pixels[i]} * kChannels; };
  const int size = sweep.size;
  int i = 0;
#ifdef __SSE2__
  if constexpr (std::is_same_v<T, float>) {
    for (; gap == 1 && i + 4 <= size; i += 4) {
      const int64_t at0 = at(i), at1 = at(i + 1), at2 = at(i + 2), at3 = at(i + 3);
      const auto gather = [&](const float* row, float* to_a, float* to_b) {
        const auto pairs = [&](int64_t low, int64_t high) {
          const __m128 half = _mm_castsi128_ps(_mm_loadu_si64(row + low));
          return _mm_loadh_pi(half, reinterpret_cast<const __m64*>(row + high));
        };
        const __m128 first = pairs(at0, at1), second = pairs(at2, at3);
        _mm_store_ps(to_a + i, _mm_shuffle_ps(first, second, _MM_SHUFFLE(2, 0, 2, 0)));
        _mm_store_ps(to_b + i, _mm_shuffle_ps(first, second, _MM_SHUFFLE(3, 1, 3, 1)));
        if (ahead != 0) {
          __builtin_prefetch(row + at0 + ahead);
        }
      };
      gather(data, a.top, b.top);
      gather(below, a.bottom, b.bottom);
    }
  }
#endif
  for (; i < size; ++i) {
    a.top[i] = data[at(i)];
    b.top[i] = data[at(i) + gap];
    a.bottom[i] = below[at(i)];
    b.bottom[i] = below[at(i) + gap];
  }
}

// Gathers one channel of a contiguous image.
template <typename T>
void gather_plane(
    const Problem& p, const Sweep<T>& sweep, const T* image, int channel, CornerTable<T>& values) {
  // The processor cannot foresee the jump from one plane to the next.
  const int64_t ahead = channel + 1 < p.channels ? p.pixels() : 0;
  gather_pairs<1, T>(
      p, sweep, image + channel * p.pixels(), p.right(), ahead, {values, 0}, {values, 1});
}

// Gathers a channels-last image with three channels, at least two pixels wide.
template <typename T>
void gather_rgb(const Problem& p, const Sweep<T>& sweep, const T* image, CornerTable<T>* values) {
  for (int i = 0; i < 6; i += 2) {  // Two pixels are three pairs: RG, BR, GB.
    gather_pairs<3, T>(
        p, sweep, image + i, 1, 0, {values[i % 3], i / 3}, {values[(i + 1) % 3], (i + 1) / 3});
  }
}

}  // namespace bcsr::cpu

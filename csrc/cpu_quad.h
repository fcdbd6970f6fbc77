// Four values in one register, for the loops that compilers cannot vectorise by themselves.
//
// Those loops are bound by their scattered loads, so wider registers gain little, and every x86-64
// and Arm processor has registers of this size.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace bcsr::cpu {

// Plain C++, for float64 and for compilers without GCC's vector types.
template <typename T>
struct PlainQuad {
  T lanes[4];

  T operator[](int i) const { return lanes[i]; }

  PlainQuad operator+(PlainQuad b) const {
    return {lanes[0] + b[0], lanes[1] + b[1], lanes[2] + b[2], lanes[3] + b[3]};
  }

  PlainQuad operator*(PlainQuad b) const {
    return {lanes[0] * b[0], lanes[1] * b[1], lanes[2] * b[2], lanes[3] * b[3]};
  }
};

#ifdef __GNUC__
using FloatQuad = float __attribute__((vector_size(16)));
#else
using FloatQuad = PlainQuad<float>;
#endif

template <typename T>
using Quad = std::conditional_t<std::is_same_v<T, float>, FloatQuad, PlainQuad<T>>;

template <typename T>
Quad<T> load(const T* from) {
  Quad<T> quad;
  std::memcpy(&quad, from, sizeof(quad));
  return quad;
}

template <typename T>
void store(T* to, Quad<T> quad) {
  std::memcpy(to, &quad, sizeof(quad));
}

template <typename T>
Quad<T> broadcast(T value) {
  return Quad<T>{value, value, value, value};
}

// Returns a[0], a[1], b[0], b[1].
template <typename T>
Quad<T> load_pairs(const T* a, const T* b) {
#ifdef __GNUC__
  if constexpr (std::is_same_v<T, float>) {  // As two doubles, which take one load each.
    using Halves = double __attribute__((vector_size(16)));
    double low, high;
    std::memcpy(&low, a, sizeof(low));
    std::memcpy(&high, b, sizeof(high));
    return reinterpret_cast<FloatQuad>(Halves{low, high});
  }
#endif
  return Quad<T>{a[0], a[1], b[0], b[1]};
}

// The inverse of `load_pairs`.
template <typename T>
void store_pairs(T* a, T* b, Quad<T> quad) {
  std::memcpy(a, &quad, 2 * sizeof(T));
  std::memcpy(b, reinterpret_cast<const T*>(&quad) + 2, 2 * sizeof(T));
}

// Picks four of the eight lanes of `a` and then `b`.
template <int... kLanes, typename Q>
Q shuffle(Q a, Q b) {
  return Q{(kLanes < 4 ? a : b)[kLanes % 4]...};
}

using Offsets = std::array<int64_t, 4>;

template <typename T>
struct Pairs {
  Quad<T> first, second;
};

// Returns data[at] and data[at + 1] for four offsets. One load fetches each pair, which is several
// times faster than the processor's gather instructions.
template <typename T>
Pairs<T> gather_pairs(const T* data, Offsets at) {
  const Quad<T> a = load_pairs(data + at[0], data + at[1]);
  const Quad<T> b = load_pairs(data + at[2], data + at[3]);
  return {shuffle<0, 2, 4, 6>(a, b), shuffle<1, 3, 5, 7>(a, b)};
}

// Hints that data[offset] will be read soon. It need not exist.
template <typename T>
void prefetch([[maybe_unused]] const T* data, [[maybe_unused]] int64_t offset) {
#ifdef __GNUC__
  __builtin_prefetch(
      reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(data) + offset * sizeof(T)));
  asm volatile("");  // Without it, GCC deletes calls to functions that only prefetch.
#endif
}

}  // namespace bcsr::cpu

// The inner loops of the CPU kernels, once for each memory layout.
//
// Each function handles one sweep. `image` points at the roi's image. `first` is the index in
// `output`, `grad` and `winners` of channel 0 of the tile's first cell.
//
//   pool       pools the samples into `output`
//   scatter    adds the gradient of channels [begin, end) to `grad_image`
//   correlate  sums gradient x pixel over the channels, for the four pixels around each sample
#pragma once

#include "cpu_gather.h"

namespace bcsr::cpu {

template <typename T>
void add_corners(T* data, int64_t right, int64_t down, Corners<T> weights, T value) {
  (weights * value).scatter(data, right, down, [](T* to, T x) { *to += x; });
}

// Contiguous (NCHW) tensors: vectorised over the cells.
template <typename T, bool kMax>
struct Planes {
  using Pool = Pooling<T, kMax>;

  static int64_t index(const Problem& p, int64_t roi, int cell) {
    return roi * p.channels * p.cells() + cell;
  }

  static void pool(
      const Problem& p, const Sweep<T>& sweep, Pool pooling, const T* image, int64_t first,
      T* output, int32_t* winners) {
    for (int c = 0; c < p.channels; ++c, first += p.cells()) {
      CornerTable<T> values;
      gather_plane(p, sweep, image, c, values);
      BCSR_INDEPENDENT
      for (int i = 0; i < sweep.size; ++i) {
        pooling.forward(sweep.weights.get(i).dot(values.get(i)), output, winners, first + i);
      }
    }
  }

  static void scatter(
      const Problem& p, const Sweep<T>& sweep, Pool pooling, const T* grad, const int32_t* winners,
      int64_t first, int begin, int end, T* grad_image) {
    for (int i = 0; i < sweep.size; ++i) {
      const Corners<T> weights = sweep.weights.get(i);
      for (int c = begin; c < end; ++c) {
        const int64_t at = first + c * p.cells() + i;
        add_corners(
            grad_image + c * p.pixels() + sweep.pixels[i], p.right(), p.down(), weights,
            pooling.backward(grad[at], winners, at));
      }
    }
  }

  static void correlate(
      const Problem& p, const Sweep<T>& sweep, Pool pooling, const T* image, const T* grad,
      const int32_t* winners, int64_t first, CornerTable<T>& sums) {
    sums = {};
    for (int c = 0; c < p.channels; ++c, first += p.cells()) {
      CornerTable<T> values;
      gather_plane(p, sweep, image, c, values);
      BCSR_INDEPENDENT
      for (int i = 0; i < sweep.size; ++i) {
        const T g = pooling.backward(grad[first + i], winners, first + i);
        sums.set(i, sums.get(i) + values.get(i) * g);
      }
    }
  }
};

// Channels-last (NHWC) tensors: vectorised over the channels.
template <typename T, bool kMax>
struct Pixels {
  using Pool = Pooling<T, kMax>;

  static int64_t index(const Problem& p, int64_t roi, int cell) {
    return (roi * p.cells() + cell) * p.channels;
  }

  static void pool(
      const Problem& p, const Sweep<T>& sweep, Pool pooling, const T* image, int64_t first,
      T* output, int32_t* winners) {
    const int64_t n = p.channels, right = p.right() * n, down = p.down() * n;
    for (int i = 0; i < sweep.size; ++i, first += n) {
      const T* pixel = image + sweep.pixels[i] * n;
      const Corners<T> weights = sweep.weights.get(i);
      BCSR_INDEPENDENT
      for (int c = 0; c < n; ++c) {
        const T value = weights.dot(Corners<T>::load(pixel + c, right, down));
        pooling.forward(value, output, winners, first + c);
      }
    }
  }

  static void scatter(
      const Problem& p, const Sweep<T>& sweep, Pool pooling, const T* grad, const int32_t* winners,
      int64_t first, int begin, int end, T* grad_image) {
    const int64_t n = p.channels, right = p.right() * n, down = p.down() * n;
    for (int i = 0; i < sweep.size; ++i, first += n) {
      T* pixel = grad_image + sweep.pixels[i] * n;
      const Corners<T> weights = sweep.weights.get(i);
      BCSR_INDEPENDENT
      for (int c = begin; c < end; ++c) {
        const T g = pooling.backward(grad[first + c], winners, first + c);
        add_corners(pixel + c, right, down, weights, g);
      }
    }
  }

  static void correlate(
      const Problem& p, const Sweep<T>& sweep, Pool pooling, const T* image, const T* grad,
      const int32_t* winners, int64_t first, CornerTable<T>& sums) {
    const int64_t n = p.channels, right = p.right() * n, down = p.down() * n;
    for (int i = 0; i < sweep.size; ++i, first += n) {
      const T* pixel = image + sweep.pixels[i] * n;
      T top_left = 0, top_right = 0, bottom_left = 0, bottom_right = 0;
#pragma omp simd reduction(+ : top_left, top_right, bottom_left, bottom_right)
      for (int c = 0; c < n; ++c) {
        const T g = pooling.backward(grad[first + c], winners, first + c);
        top_left += g * pixel[c];
        top_right += g * pixel[c + right];
        bottom_left += g * pixel[c + down];
        bottom_right += g * pixel[c + down + right];
      }
      sums.set(i, {top_left, top_right, bottom_left, bottom_right});
    }
  }
};

// Channels-last images with three channels, too few to fill a vector: vectorised over the cells.
template <typename T, bool kMax>
struct Rgb : Pixels<T, kMax> {
  using Pool = Pooling<T, kMax>;

  static bool suits(const Problem& p) { return p.channels == 3 && p.width > 1; }

  static void pool(
      const Problem& p, const Sweep<T>& sweep, Pool pooling, const T* image, int64_t first,
      T* output, int32_t* winners) {
    CornerTable<T> values[3];
    gather_rgb(p, sweep, image, values);
    BCSR_INDEPENDENT
    for (int i = 0; i < sweep.size; ++i) {
      for (int c = 0; c < 3; ++c) {
        const T value = sweep.weights.get(i).dot(values[c].get(i));
        pooling.forward(value, output, winners, first + 3 * i + c);
      }
    }
  }

  static void scatter(
      const Problem& p, const Sweep<T>& sweep, Pool pooling, const T* grad, const int32_t* winners,
      int64_t first, int, int, T* grad_image) {
    Problem rgb = p;
    rgb.channels = 3;  // A constant, so that the loop over the channels unrolls.
    Pixels<T, kMax>::scatter(rgb, sweep, pooling, grad, winners, first, 0, 3, grad_image);
  }

  static void correlate(
      const Problem& p, const Sweep<T>& sweep, Pool pooling, const T* image, const T* grad,
      const int32_t* winners, int64_t first, CornerTable<T>& sums) {
    CornerTable<T> values[3];
    gather_rgb(p, sweep, image, values);
    BCSR_INDEPENDENT
    for (int i = 0; i < sweep.size; ++i) {
      const auto term = [&](int c) {
        const int64_t at = first + 3 * i + c;
        return values[c].get(i) * pooling.backward(grad[at], winners, at);
      };
      sums.set(i, term(0) + term(1) + term(2));
    }
  }
};

}  // namespace bcsr::cpu

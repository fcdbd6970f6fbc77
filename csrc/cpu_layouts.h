// The inner loops of the CPU kernels, once for each memory layout.
//
// Each function handles one sweep. `image` points at the roi's image. `first` is the index in
// `output`, `grad` and `winners` of channel 0 of the tile's first cell.
//
//   pool       pools the samples into `output`
//   scatter    adds the gradient of channels [begin, end) to `grad_image`
//   correlate  sums gradient x pixel over the channels, for the four pixels around each sample
#pragma once

#include <cstring>

#include "cpu_tile.h"

namespace bcsr::cpu {

template <typename T>
void add_corners(T* data, int64_t right, int64_t down, Corners<T> weights, T value) {
  (weights * value).scatter(data, right, down, [](T* to, T x) { *to += x; });
}

// Contiguous (NCHW) tensors: vectorised over the cells.
template <typename T, bool kMax>
class Planes {
 public:
  using Pool = Pooling<T, kMax>;

  static int64_t index(const Problem& p, int64_t roi, int cell) {
    return roi * p.channels * p.cells() + cell;
  }

  static void pool(
      const Problem& p, const Sweep<T>& sweep, Pool pooling, const T* image, int64_t first,
      T* output, int32_t* winners) {
    for (int c = 0; c < p.channels; ++c, first += p.cells()) {
      const Gathered values(p, sweep, image + c * p.pixels());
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
      const Gathered values(p, sweep, image + c * p.pixels());
      BCSR_INDEPENDENT
      for (int i = 0; i < sweep.size; ++i) {
        const T g = pooling.backward(grad[first + i], winners, first + i);
        sums.set(i, sums.get(i) + values.get(i) * g);
      }
    }
  }

 private:
  // The pixels of one plane around each sample. Copying each pair of neighbours in one move is
  // several times faster than the processor's gather instructions.
  class Gathered {
   public:
    Gathered(const Problem& p, const Sweep<T>& sweep, const T* plane) {
      const T* lower = plane + p.down();
      if (p.right() == 0) {
        for (int i = 0; i < sweep.size; ++i) {
          top_[2 * i] = top_[2 * i + 1] = plane[sweep.pixels[i]];
          bottom_[2 * i] = bottom_[2 * i + 1] = lower[sweep.pixels[i]];
        }
        return;
      }
      for (int i = 0; i < sweep.size; ++i) {
        const int pixel = sweep.pixels[i];
        std::memcpy(top_ + 2 * i, plane + pixel, 2 * sizeof(T));
        std::memcpy(bottom_ + 2 * i, lower + pixel, 2 * sizeof(T));
      }
    }

    Corners<T> get(int i) const {
      return {top_[2 * i], top_[2 * i + 1], bottom_[2 * i], bottom_[2 * i + 1]};
    }

   private:
    alignas(64) T top_[2 * kTileCells], bottom_[2 * kTileCells];
  };
};

// Channels-last (NHWC) tensors: vectorised over the channels. A positive kChannels fixes their
// number at compile time.
template <typename T, bool kMax, int kChannels = 0>
class Pixels {
 public:
  using Pool = Pooling<T, kMax>;

  static int64_t index(const Problem& p, int64_t roi, int cell) {
    return (roi * p.cells() + cell) * p.channels;
  }

  static void pool(
      const Problem& p, const Sweep<T>& sweep, Pool pooling, const T* image, int64_t first,
      T* output, int32_t* winners) {
    const int64_t n = channels(p), right = p.right() * n, down = p.down() * n;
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
    const int64_t n = channels(p), right = p.right() * n, down = p.down() * n;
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
    const int64_t n = channels(p), right = p.right() * n, down = p.down() * n;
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

 private:
  static int channels(const Problem& p) { return kChannels > 0 ? kChannels : p.channels; }
};

}  // namespace bcsr::cpu

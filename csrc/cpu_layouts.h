// The inner loops of the CPU kernels, once for each memory layout.
//
// Each function handles one sweep. `image` points at the roi's image. `first` is the index in
// `output`, `grad` and `winners` of channel 0 of the tile's first cell.
//
//   pool       pools the samples into `output`
//   scatter    adds the gradient of channels [begin, end) to `grad_image`
//   correlate  sums gradient x pixel over the channels, for the four pixels around each sample
#pragma once

#include "cpu_tile.h"

namespace bcsr::cpu {

// Contiguous tensors are read this many planes at a time, to share the loads of a sweep's tables.
constexpr int kPlaneGroup = 4;

// The processor cannot foresee a curved path, so the pixels this far below it are prefetched.
constexpr int64_t kRowsAhead = 3;

// Pools the first `count` lanes into the elements from `first` on.
template <typename T, typename Pool>
void pool_quad(Pool pooling, Quad<T> quad, int count, T* output, int32_t* winners, int64_t first) {
  T values[4];
  store(values, quad);
#pragma omp simd
  for (int i = 0; i < count; ++i) {
    pooling.forward(values[i], output, winners, first + i);
  }
}

// Writes to `shares` this sweep's part of the gradient of `count` elements from `first` on.
template <typename T, typename Pool>
void unpool(
    Pool pooling, int count, const T* grad, const int32_t* winners, int64_t first, T* shares) {
#pragma omp simd
  for (int i = 0; i < count; ++i) {
    shares[i] = pooling.backward(grad[first + i], winners, first + i);
  }
}

// Contiguous (NCHW) tensors: vectorised over the cells.
template <typename T, bool kMax>
struct Planes {
  using Pool = Pooling<T, kMax>;

  static bool suits(const Problem& p) { return p.height > 1 && p.width > 1; }

  static int64_t index(const Problem& p, int64_t roi, int cell) {
    return roi * p.channels * p.cells() + cell;
  }

  static void pool(
      const Problem& p, const Sweep<T>& sweep, Pool pooling, const T* image, int64_t first,
      T* output, int32_t* winners) {
    for_each_group(p, 0, p.channels, [&](int group, int planes, int64_t ahead) {
      pool_group(
          p, sweep, pooling, image, first, group, planes, output, winners,
          [&](int c, int, int64_t pixel) {
            prefetch_rows(p, image + c * p.pixels() + pixel, ahead);
          });
    });
  }

  static void scatter(
      const Problem& p, const Sweep<T>& sweep, Pool pooling, const T* grad, const int32_t* winners,
      int64_t first, int begin, int end, T* grad_image) {
    for_each_group(p, begin, end, [&](int group, int planes, int64_t ahead) {
      sweep.for_each_apart([&](int i) {
        const Corners<T> w = sweep.weights.get(i);
        const Quad<T> weights{w.top_left, w.top_right, w.bottom_left, w.bottom_right};
        T* pixel = grad_image + sweep.pixels[i];
        for (int c = group; c < group + planes; ++c) {
          const int64_t at = first + c * p.cells() + i;
          const Quad<T> g = broadcast(pooling.backward(grad[at], winners, at));
          T* top = pixel + c * p.pixels();
          T* bottom = top + p.width;
          prefetch(bottom, ahead);
          store_pairs(top, bottom, load_pairs(top, bottom) + weights * g);
        }
      });
    });
  }

  static void correlate(
      const Problem& p, const Sweep<T>& sweep, Pool pooling, const T* image, const T* grad,
      const int32_t* winners, int64_t first, CornerTable<T>& sums) {
    for_each_group(p, 0, p.channels, [&](int group, int planes, int64_t ahead) {
      sweep.for_each_quad([&](int i, Offsets pixels, int count) {
        auto sum = group == 0 ? Corners<Quad<T>>{} : sums.get_quad(i);
        for (int c = group; c < group + planes; ++c) {
          T shares[4] = {};
          unpool(pooling, count, grad, winners, first + c * p.cells() + i, shares);
          const T* plane = image + c * p.pixels();
          prefetch_rows(p, plane + pixels[0], ahead);
          sum = sum + gather(p, plane, pixels) * load(shares);
        }
        sums.set_quad(i, sum);
      });
    });
  }

  // Calls visit(group, planes, ahead) for each group of planes in [begin, end), where `group` is
  // its first channel. `ahead` is the distance to prefetch at: the next group, or else lower rows.
  template <typename Visit>
  static void for_each_group(const Problem& p, int begin, int end, Visit visit) {
    for (int c = begin; c < end; c += kPlaneGroup) {
      const int64_t ahead = c + kPlaneGroup < end ? kPlaneGroup * p.pixels() : kRowsAhead * p.width;
      // The usual counts are constants, so that the loop over the planes unrolls.
      if (end - c >= kPlaneGroup) {
        visit(c, kPlaneGroup, ahead);
      } else if (end - c == 3) {
        visit(c, 3, ahead);
      } else {
        visit(c, end - c, ahead);
      }
    }
  }

  // Pools one group of planes. Calls look_ahead(c, i, pixel) for each plane of each quad, with the
  // quad's first sample and that sample's pixel.
  template <typename LookAhead>
  static void pool_group(
      const Problem& p, const Sweep<T>& sweep, Pool pooling, const T* image, int64_t first,
      int group, int planes, T* output, int32_t* winners, LookAhead look_ahead) {
    sweep.for_each_quad([&](int i, Offsets pixels, int count) {
      const auto weights = sweep.weights.get_quad(i);
      for (int c = group; c < group + planes; ++c) {
        look_ahead(c, i, pixels[0]);
        const Quad<T> values = weights.dot(gather(p, image + c * p.pixels(), pixels));
        pool_quad(pooling, values, count, output, winners, first + c * p.cells() + i);
      }
    });
  }

  static void prefetch_rows(const Problem& p, const T* pixel, int64_t ahead) {
    prefetch(pixel, ahead);
    prefetch(pixel + p.width, ahead);
  }

 private:
  static Corners<Quad<T>> gather(const Problem& p, const T* plane, Offsets at) {
    const Pairs<T> top = gather_pairs(plane, at), bottom = gather_pairs(plane + p.width, at);
    return {top.first, top.second, bottom.first, bottom.second};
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
        (weights * g).scatter(pixel + c, right, down, [](T* to, T x) { *to += x; });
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

// Contiguous tensors one pixel high or wide, where a sample's four corners are not distinct. Each
// plane is handled as a channels-last image with one channel.
template <typename T, bool kMax>
struct ThinPlanes : Planes<T, kMax> {
  using Pool = Pooling<T, kMax>;
  using Plane = Pixels<T, kMax>;

  static void pool(
      const Problem& p, const Sweep<T>& sweep, Pool pooling, const T* image, int64_t first,
      T* output, int32_t* winners) {
    for (int c = 0; c < p.channels; ++c, first += p.cells()) {
      Plane::pool(one_channel(p), sweep, pooling, image + c * p.pixels(), first, output, winners);
    }
  }

  static void scatter(
      const Problem& p, const Sweep<T>& sweep, Pool pooling, const T* grad, const int32_t* winners,
      int64_t first, int begin, int end, T* grad_image) {
    for (int c = begin; c < end; ++c) {
      Plane::scatter(
          one_channel(p), sweep, pooling, grad, winners, first + c * p.cells(), 0, 1,
          grad_image + c * p.pixels());
    }
  }

  static void correlate(
      const Problem& p, const Sweep<T>& sweep, Pool pooling, const T* image, const T* grad,
      const int32_t* winners, int64_t first, CornerTable<T>& sums) {
    sums = {};
    for (int c = 0; c < p.channels; ++c, first += p.cells()) {
      CornerTable<T> terms;
      Plane::correlate(
          one_channel(p), sweep, pooling, image + c * p.pixels(), grad, winners, first, terms);
      for (int i = 0; i < sweep.size; ++i) {
        sums.set(i, sums.get(i) + terms.get(i));
      }
    }
  }

 private:
  static Problem one_channel(Problem p) {
    p.channels = 1;
    return p;
  }
};

// Channels-last images with three channels, too few to fill a vector. The two pixels of a row are
// six values, RGBRGB, which the quads at offsets 0 (RGBR) and 2 (BRGB) cover without overrunning.
template <typename T, bool kMax>
struct Rgb : Pixels<T, kMax> {
  using Pool = Pooling<T, kMax>;

  static bool suits(const Problem& p) { return p.channels == 3 && p.width > 1; }

  static void pool(
      const Problem& p, const Sweep<T>& sweep, Pool pooling, const T* image, int64_t first,
      T* output, int32_t* winners) {
    const T* below = image + 3 * int64_t{p.down()};
    sweep.for_each_quad([&](int i, Offsets pixels, int count) {
      const auto colour = [&](int j) {
        const auto side = [&](int64_t at, T top, T bottom) {
          return load(image + at) * broadcast(top) + load(below + at) * broadcast(bottom);
        };
        const Corners<T> w = sweep.weights.get(i + j);
        const Quad<T> left = side(3 * pixels[j], w.top_left, w.bottom_left);
        const Quad<T> right = side(3 * pixels[j] + 2, w.top_right, w.bottom_right);
        return left + shuffle<1, 2, 3, 3>(right, right);
      };
      const auto emit = [&](int j, Quad<T> values) {
        pool_quad(pooling, values, std::min(3 * count - j, 4), output, winners, first + 3 * i + j);
      };
      prefetch(below + 3 * pixels[0], ahead(p));
      const Quad<T> a = colour(0), b = colour(1), c = colour(2), d = colour(3);
      emit(0, shuffle<0, 1, 2, 4>(a, b));
      emit(4, shuffle<1, 2, 4, 5>(b, c));
      emit(8, shuffle<2, 4, 5, 6>(c, d));
    });
  }

  static void scatter(
      const Problem& p, const Sweep<T>& sweep, Pool pooling, const T* grad, const int32_t* winners,
      int64_t first, int, int, T* grad_image) {
    const Shares shares(sweep, pooling, grad, winners, first);
    sweep.for_each_apart([&](int i) {
      const Quad<T> g = load(shares.values + 3 * i);
      const auto add = [&](T* row, Quad<T> left, Quad<T> right) {
        const Quad<T> rgbr = shuffle<0, 1, 2, 0>(g, g) * shuffle<0, 1, 2, 7>(left, right);
        const Quad<T> brgb = shuffle<2, 0, 1, 2>(g, g) * shuffle<0, 5, 6, 7>(left, right);
        // The quads overlap, so both are loaded before either is stored.
        const Quad<T> low = load(row) + rgbr, high = load(row + 2) + brgb;
        store(row, low);
        store(row + 2, high);
      };
      const Corners<T> w = sweep.weights.get(i);
      T* top = grad_image + 3 * int64_t{sweep.pixels[i]};
      T* bottom = top + 3 * int64_t{p.down()};
      prefetch(bottom, ahead(p));
      add(top, broadcast(w.top_left), broadcast(w.top_right));
      add(bottom, broadcast(w.bottom_left), broadcast(w.bottom_right));
    });
  }

  static void correlate(
      const Problem& p, const Sweep<T>& sweep, Pool pooling, const T* image, const T* grad,
      const int32_t* winners, int64_t first, CornerTable<T>& sums) {
    const Shares shares(sweep, pooling, grad, winners, first);
    const T* below = image + 3 * int64_t{p.down()};
    sweep.for_each_quad([&](int i, Offsets pixels, int) {
      const T* g = shares.values + 3 * i;
      const auto channel = [&](int c) { return Quad<T>{g[c], g[c + 3], g[c + 6], g[c + 9]}; };
      const Quad<T> red = channel(0), green = channel(1), blue = channel(2);
      const auto dots = [&](const T* row) {
        const Offsets at{3 * pixels[0], 3 * pixels[1], 3 * pixels[2], 3 * pixels[3]};
        const Pairs<T> rg = gather_pairs(row, at), br = gather_pairs(row + 2, at);
        const Pairs<T> gb = gather_pairs(row + 4, at);
        return Pairs<T>{
            rg.first * red + rg.second * green + br.first * blue,
            br.second * red + gb.first * green + gb.second * blue};
      };
      prefetch(below + 3 * pixels[0], ahead(p));
      const Pairs<T> top = dots(image), bottom = dots(below);
      sums.set_quad(i, {top.first, top.second, bottom.first, bottom.second});
    });
  }

 private:
  // A sweep's part of the gradient, followed by zeros so that it can be read in whole quads.
  struct Shares {
    static constexpr int kPadding = 3 * 3;
    T values[3 * kTileCells + kPadding];

    Shares(
        const Sweep<T>& sweep, Pool pooling, const T* grad, const int32_t* winners, int64_t first) {
      unpool(pooling, 3 * sweep.size, grad, winners, first, values);
      std::fill_n(values + 3 * sweep.size, kPadding, T(0));
    }
  };

  static int64_t ahead(const Problem& p) { return 3 * kRowsAhead * p.width; }
};

}  // namespace bcsr::cpu

// Where the CPU kernels sample.
//
// A roi's cells are split into tiles. A tile is swept once for each position (iy, ix) of the
// sampling grid, and a sweep holds one sample for each cell. So every inner loop runs over
// neighbouring cells or channels, and its tables fit the L1 cache whatever the size of the grid.
#pragma once

#include <algorithm>
#include <vector>

#include "cpu_quad.h"
#include "sampling.h"

// Promises that the iterations of the next loop are independent. GCC fails to vectorise an
// `omp simd` loop that has structs for locals, so it gets its own pragma.
#if defined(__GNUC__) && !defined(__clang__)
#define BCSR_INDEPENDENT _Pragma("GCC ivdep")
#else
#define BCSR_INDEPENDENT _Pragma("omp simd")
#endif

namespace bcsr::cpu {

constexpr int kTileCells = 256;

// The cells [first, first + size) of a roi, in row-major order.
struct Tile {
  int first, size;

  Tile(const Problem& p, int index)
      : first(index * kTileCells), size(std::min<int>(kTileCells, p.cells() - first)) {}

  static int count(const Problem& p) { return (p.cells() + kTileCells - 1) / kTileCells; }

  // Calls visit(i, row, col, length) for each run of cells in one row; i counts from `first`.
  template <typename Visit>
  void for_each_run(const Problem& p, Visit visit) const {
    int row = first / p.out_width, col = first % p.out_width;
    for (int i = 0; i < size; ++row, col = 0) {
      const int length = std::min(size - i, p.out_width - col);
      visit(i, row, col, length);
      i += length;
    }
  }
};

// One Column for each (ix, col) of a patch, stored field by field so that loops over col vectorise.
template <typename T>
class Columns {
 public:
  void reset(const Problem& p, const Patch<T>& patch) {
    width_ = p.out_width;
    data_.assign(4 * width_ * patch.grid_width, T(0));
  }

  void evaluate(const Problem& p, const Patch<T>& patch) {
    reset(p, patch);
    int interior = 1;
    for (int ix = 0; ix < patch.grid_width; ++ix) {
      BCSR_INDEPENDENT
      for (int col = 0; col < p.out_width; ++col) {
        set(ix, col, patch.column(patch.u(col, ix)));
      }
      for (int col = 0; col < p.out_width; ++col) {
        const Column<T> column = get(ix, col);
        interior &= is_interior(p, column.top) & is_interior(p, column.bottom);
      }
    }
    interior_ = interior;
  }

  // Calls visit(i, col, v, sample) for sample (iy, ix) of each cell i of a tile. The calls for one
  // row must be independent.
  template <typename Visit>
  void for_each_sample(
      const Problem& p, const Patch<T>& patch, Tile tile, int iy, int ix, Visit visit) const {
    const auto run = [&](auto locate) {
      tile.for_each_run(p, [&](int i, int row, int col, int length) {
        const T v = patch.v(row, iy);
        BCSR_INDEPENDENT
        for (int j = 0; j < length; ++j) {
          visit(i + j, col + j, v, locate(get(ix, col + j).at(v)));
        }
      });
    };
    if (interior_) {
      run([](Point<T> at) { return Sample<T>{locate_interior(at.x), locate_interior(at.y)}; });
    } else {
      run([&](Point<T> at) { return Sample<T>::locate(p, at); });
    }
  }

  Column<T> get(int ix, int col) const {
    const T* field = data_.data() + 4 * width_ * ix + col;
    return {{field[0], field[width_]}, {field[2 * width_], field[3 * width_]}};
  }

  void set(int ix, int col, Column<T> column) {
    T* field = data_.data() + 4 * width_ * ix + col;
    field[0] = column.top.x;
    field[width_] = column.top.y;
    field[2 * width_] = column.bottom.x;
    field[3 * width_] = column.bottom.y;
  }

 private:
  // Whether a point clears the map's border by more than the rounding error of Column::at.
  static int is_interior(const Problem& p, Point<T> at) {
    const auto within = [](T position, T size) {
      const T margin = T(1e-5) * size;
      return (position > margin) & (position < size - 1 - margin);
    };
    return within(at.x, p.width) & within(at.y, p.height);
  }

  // Axis::locate without the rules for the border, which are most of its work.
  static Axis<T> locate_interior(T position) {
    const int index = static_cast<int>(position);
    const T high = position - T(index);
    return {index, 1 - high, high, 1};
  }

  int64_t width_ = 0;
  bool interior_ = false;
  std::vector<T> data_;
};

// One Corners for each cell of a tile, stored field by field.
template <typename T>
struct CornerTable {
  alignas(64) T fields[4][kTileCells];

  Corners<T> get(int i) const { return {fields[0][i], fields[1][i], fields[2][i], fields[3][i]}; }

  void set(int i, Corners<T> corners) {
    fields[0][i] = corners.top_left;
    fields[1][i] = corners.top_right;
    fields[2][i] = corners.bottom_left;
    fields[3][i] = corners.bottom_right;
  }

  // Cells [i, i + 4).
  Corners<Quad<T>> get_quad(int i) const {
    return {load(fields[0] + i), load(fields[1] + i), load(fields[2] + i), load(fields[3] + i)};
  }

  void set_quad(int i, Corners<Quad<T>> corners) {
    store(fields[0] + i, corners.top_left);
    store(fields[1] + i, corners.top_right);
    store(fields[2] + i, corners.bottom_left);
    store(fields[3] + i, corners.bottom_right);
  }
};

// Sample (iy, ix) of every cell of a tile, padded to whole quads.
template <typename T>
struct Sweep {
  int size;
  alignas(64) int pixels[kTileCells];
  CornerTable<T> weights;

  Sweep(
      const Problem& p, const Patch<T>& patch, const Columns<T>& columns, Tile tile, int iy, int ix)
      : size(tile.size) {
    columns.for_each_sample(p, patch, tile, iy, ix, [&](int i, int, T, Sample<T> sample) {
      pixels[i] = sample.pixel(p);
      weights.set(i, sample.weights());
    });
    for (int i = size; i % 4 != 0; ++i) {
      pixels[i] = 0;
      weights.set(i, {});
    }
  }

  // Calls visit(i, pixels, count) for samples [i, i + 4), of which the first `count` are real.
  template <typename Visit>
  void for_each_quad(Visit visit) const {
    const auto call = [&](int i, int count) {
      visit(i, Offsets{pixels[i], pixels[i + 1], pixels[i + 2], pixels[i + 3]}, count);
    };
    const int whole = size / 4 * 4;
    for (int i = 0; i < whole; i += 4) {
      call(i, 4);
    }
    if (whole < size) {
      call(whole, size - whole);
    }
  }

  // Calls visit(i) for every sample, in an order that keeps neighbours apart. They share pixels,
  // and a load stalls if it overlaps only part of a recent store.
  template <typename Visit>
  void for_each_apart(Visit visit) const {
    constexpr int kStride = 4;
    const int end = size;
    for (int start = 0; start < kStride; ++start) {
      for (int i = start; i < end; i += kStride) {
        visit(i);
      }
    }
  }
};

}  // namespace bcsr::cpu

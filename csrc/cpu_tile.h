// Where the CPU kernels sample.
//
// A roi's cells are split into tiles. A tile is swept once for each position (iy, ix) of the
// sampling grid, and a sweep holds one sample for each cell. So every inner loop runs over
// neighbouring cells or channels, and its tables fit the L1 cache whatever the size of the grid.
#pragma once

#include <algorithm>
#include <vector>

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
    for (int ix = 0; ix < patch.grid_width; ++ix) {
      BCSR_INDEPENDENT
      for (int col = 0; col < p.out_width; ++col) {
        set(ix, col, patch.column(patch.u(col, ix)));
      }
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
  int64_t width_ = 0;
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
};

// Sample (iy, ix) of every cell of a tile.
template <typename T>
struct Sweep {
  int size;
  alignas(64) int pixels[kTileCells];
  CornerTable<T> weights;

  Sweep(
      const Problem& p, const Patch<T>& patch, const Columns<T>& columns, Tile tile, int iy, int ix)
      : size(tile.size) {
    tile.for_each_run(p, [&](int i, int row, int col, int length) {
      const T v = patch.v(row, iy);
      BCSR_INDEPENDENT
      for (int j = 0; j < length; ++j) {
        const auto sample = Sample<T>::locate(p, columns.get(ix, col + j).at(v));
        pixels[i + j] = sample.pixel(p);
        weights.set(i + j, sample.weights());
      }
    });
  }
};

}  // namespace bcsr::cpu

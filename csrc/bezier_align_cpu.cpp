// The CPU kernels. Every output element is summed by one thread in a fixed order, so the results
// are deterministic.
#include <ATen/OpMathType.h>
#include <ATen/Parallel.h>

#include <cstring>

#include "bezier_align.h"
#include "cpu_batch.h"
#include "cpu_layouts.h"

// Compiles a function, with all that it calls, for AVX2 too; the loader picks what the CPU has.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12
#define BCSR_MULTIVERSION __attribute__((flatten, target_clones("arch=x86-64-v3", "default")))
#else
#define BCSR_MULTIVERSION
#endif

namespace bcsr::cpu {
namespace {

// Threads split a channels-last gradient in blocks of this many channels, a cache line of float32.
constexpr int kChannelBlock = 16;

// Calls visit(sweep, pooling, iy, ix) for each position of the sampling grid.
template <typename Layout, typename T, typename Visit>
void for_each_sweep(
    const Problem& p, const Patch<T>& patch, const Columns<T>& columns, Tile tile, Visit visit) {
  for (int iy = 0; iy < patch.grid_height; ++iy) {
    for (int ix = 0; ix < patch.grid_width; ++ix) {
      const Sweep<T> sweep(p, patch, columns, tile, iy, ix);
      visit(sweep, typename Layout::Pool(patch, iy, ix), iy, ix);
    }
  }
}

// Calls visit(sweep, pooling, image, first) for tiles [begin, end), counted through all the rois.
template <typename Layout, typename T, typename Visit>
void sweep_tiles(
    const Problem& p, int64_t begin, int64_t end, const T* input, const T* rois, Visit visit) {
  const int tiles = Tile::count(p);
  Columns<T> columns;
  for (int64_t k = begin / tiles; k * tiles < end; ++k) {
    const Patch<T> patch(p, rois + k * kRoiSize);
    const T* image = input + patch.image * p.pixels() * p.channels;
    columns.evaluate(p, patch);
    for (int64_t t = std::max(begin, k * tiles); t < std::min(end, (k + 1) * tiles); ++t) {
      const Tile tile(p, t - k * tiles);
      const int64_t first = Layout::index(p, k, tile.first);
      for_each_sweep<Layout>(p, patch, columns, tile, [&](auto& sweep, auto pooling, int, int) {
        visit(sweep, pooling, image, first);
      });
    }
  }
}

template <typename Layout, typename T>
BCSR_MULTIVERSION void pool_tiles(
    const Problem p, int64_t begin, int64_t end, const T* input, const T* rois, T* output,
    int32_t* winners) {
  sweep_tiles<Layout>(p, begin, end, input, rois, [&](const auto&... sweep) {
    Layout::pool(p, sweep..., output, winners);
  });
}

// A function of its own, so that its loops are compiled once for both of its callers.
template <typename T, bool kMax>
BCSR_MULTIVERSION void flush(const Problem p, Batch<T, kMax>& batch, T* output, int32_t* winners) {
  batch.flush(p, output, winners);
}

// The same result as `pool_tiles`.
template <typename T, bool kMax>
BCSR_MULTIVERSION void pool_batches(
    const Problem p, int64_t begin, int64_t end, const T* input, const T* rois, T* output,
    int32_t* winners) {
  Batch<T, kMax> batch;
  sweep_tiles<Planes<T, kMax>>(
      p, begin, end, input, rois, [&](auto& sweep, auto pooling, const T* image, int64_t first) {
        if (!batch.accepts(image)) {
          flush(p, batch, output, winners);
        }
        batch.add(sweep, pooling, image, first);
      });
  flush(p, batch, output, winners);
}

template <typename Layout, typename... Arguments>
void pool(Layout, const Problem& p, Arguments... arguments) {
  pool_tiles<Layout>(p, arguments...);
}

template <typename T, bool kMax, typename... Arguments>
void pool(Planes<T, kMax>, const Problem& p, Arguments... arguments) {
  if (Batch<T, kMax>::suits(p)) {
    pool_batches<T, kMax>(p, arguments...);
  } else {
    pool_tiles<Planes<T, kMax>>(p, arguments...);
  }
}

// Adds the gradient of the rois `members`, all on one image, to its channels [begin, end).
template <typename Layout, typename T>
BCSR_MULTIVERSION void scatter_rois(
    const Problem p, const std::vector<int64_t>& members, int begin, int end, const T* grad,
    const int32_t* winners, const T* rois, T* grad_input) {
  Columns<T> columns;
  for (const int64_t k : members) {
    const Patch<T> patch(p, rois + k * kRoiSize);
    T* grad_image = grad_input + patch.image * p.pixels() * p.channels;
    columns.evaluate(p, patch);
    for (int t = 0; t < Tile::count(p); ++t) {
      const Tile tile(p, t);
      const int64_t first = Layout::index(p, k, tile.first);
      for_each_sweep<Layout>(p, patch, columns, tile, [&](auto& sweep, auto pooling, int, int) {
        Layout::scatter(p, sweep, pooling, grad, winners, first, begin, end, grad_image);
      });
    }
  }
}

// Writes the gradient of the points of roi k: from the samples to the columns, then to the points.
template <typename Layout, typename T>
BCSR_MULTIVERSION void differentiate_roi(
    const Problem p, int64_t k, const T* grad, const int32_t* winners, const T* input,
    const T* rois, T* grad_rois) {
  const Patch<T> patch(p, rois + k * kRoiSize);
  const T* image = input + patch.image * p.pixels() * p.channels;
  Columns<T> columns, grad_columns;
  columns.evaluate(p, patch);
  grad_columns.reset(p, patch);

  for (int t = 0; t < Tile::count(p); ++t) {
    const Tile tile(p, t);
    const int64_t first = Layout::index(p, k, tile.first);
    for_each_sweep<Layout>(p, patch, columns, tile, [&](auto& sweep, auto pooling, int iy, int ix) {
      CornerTable<T> sums;
      Layout::correlate(p, sweep, pooling, image, grad, winners, first, sums);
      columns.for_each_sample(p, patch, tile, iy, ix, [&](int i, int col, T v, Sample<T> sample) {
        Column<T> grad_column = grad_columns.get(ix, col);
        grad_column.add_gradient(v, sample.gradient(sums.get(i)));
        grad_columns.set(ix, col, grad_column);
      });
    });
  }

  Point<T> grad_points[8] = {};
  for (int ix = 0; ix < patch.grid_width; ++ix) {
    for (int col = 0; col < p.out_width; ++col) {
      patch.add_gradient(patch.u(col, ix), grad_columns.get(ix, col), grad_points);
    }
  }
  std::memcpy(grad_rois + k * kRoiSize + 1, grad_points, sizeof(grad_points));
}

template <typename T, bool kMax, typename Run>
void dispatch_layout(const Problem& p, Run run) {
  if (!p.channels_last) {
    Planes<T, kMax>::suits(p) ? run(T{}, Planes<T, kMax>{}) : run(T{}, ThinPlanes<T, kMax>{});
  } else {
    Rgb<T, kMax>::suits(p) ? run(T{}, Rgb<T, kMax>{}) : run(T{}, Pixels<T, kMax>{});
  }
}

// Checks the rois, then calls run(T{}, Layout{}) with the types that suit the problem.
template <typename Run>
void dispatch(const Problem& p, const at::Tensor& rois, Run run) {
  check_rois(p, rois);
  if (rois.scalar_type() == at::kDouble) {
    p.take_max ? dispatch_layout<double, true>(p, run) : dispatch_layout<double, false>(p, run);
  } else {
    p.take_max ? dispatch_layout<float, true>(p, run) : dispatch_layout<float, false>(p, run);
  }
}

struct Kernels {
  // Half and bfloat16 tensors are widened first.
  static at::ScalarType storage_type(at::ScalarType input) { return at::toOpMathType(input); }

  static void forward(
      const Problem& p, const at::Tensor& input, const at::Tensor& rois, at::Tensor& output,
      at::Tensor& winners) {
    dispatch(p, rois, [&](auto zero, auto layout) {
      using T = decltype(zero);
      at::parallel_for(0, int64_t{p.rois} * Tile::count(p), 1, [&](int64_t begin, int64_t end) {
        pool(
            layout, p, begin, end, input.const_data_ptr<T>(), rois.const_data_ptr<T>(),
            output.data_ptr<T>(), winners.data_ptr<int32_t>());
      });
    });
  }

  // Rois overlap, so threads divide the channels and the images instead.
  static void backward_input(
      const Problem& p, const at::Tensor& grad, const at::Tensor& winners, const at::Tensor& rois,
      at::Tensor& grad_input) {
    const int block = p.channels_last ? kChannelBlock : kPlaneGroup;
    const int64_t blocks = (p.channels + block - 1) / block;
    const int64_t parts = std::min<int64_t>(blocks, at::get_num_threads());
    const auto boundary = [&](int64_t part) {
      return std::min<int>(blocks * part / parts * block, p.channels);
    };
    dispatch(p, rois, [&](auto zero, auto layout) {
      using T = decltype(zero);
      const T* roi_data = rois.const_data_ptr<T>();
      std::vector<std::vector<int64_t>> members(p.images);
      for (int64_t k = 0; k < p.rois; ++k) {
        members[static_cast<size_t>(roi_data[k * kRoiSize])].push_back(k);
      }
      at::parallel_for(0, parts * p.images, 1, [&](int64_t begin, int64_t end) {
        for (int64_t task = begin; task < end; ++task) {
          const int64_t part = task / p.images;
          scatter_rois<decltype(layout)>(
              p, members[task % p.images], boundary(part), boundary(part + 1),
              grad.const_data_ptr<T>(), winners.const_data_ptr<int32_t>(), roi_data,
              grad_input.data_ptr<T>());
        }
      });
    });
  }

  static void backward_rois(
      const Problem& p, const at::Tensor& grad, const at::Tensor& winners, const at::Tensor& input,
      const at::Tensor& rois, at::Tensor& grad_rois) {
    dispatch(p, rois, [&](auto zero, auto layout) {
      using T = decltype(zero);
      at::parallel_for(0, p.rois, 1, [&](int64_t begin, int64_t end) {
        for (int64_t k = begin; k < end; ++k) {
          differentiate_roi<decltype(layout)>(
              p, k, grad.const_data_ptr<T>(), winners.const_data_ptr<int32_t>(),
              input.const_data_ptr<T>(), rois.const_data_ptr<T>(), grad_rois.data_ptr<T>());
        }
      });
    });
  }
};

}  // namespace

TORCH_LIBRARY_IMPL(bcsr, CPU, library) {
  register_kernels<Kernels>(library);
}

}  // namespace bcsr::cpu

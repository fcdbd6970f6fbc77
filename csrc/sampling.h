// The maths of BezierAlign, shared by the CPU and CUDA kernels.
//
// A roi is a patch between two cubic curves. u runs along the curves and v from the top curve to
// the bottom one, both over [0, 1]. Each output cell pools a small grid of samples of the patch.
#pragma once

#include <c10/macros/Macros.h>

#include <cmath>
#include <cstdint>

#define BCSR_INLINE C10_HOST_DEVICE C10_ALWAYS_INLINE

namespace bcsr {

constexpr int kRoiSize = 17;  // The batch index, then 8 (x, y) points.
constexpr int kMaxGrid = 4096;  // Samples along one side of a cell.

// The adaptive grid. bezier_align_reference.py has the same three numbers.
constexpr int kSegments = 8;  // A curve is measured as this many straight segments.
constexpr int kMinExtentCap = 256;  // See Patch::samples_per_cell.
constexpr double kGridSlack = 1e-4;  // Keeps rounding error from adding a sample.

// The sizes and options of one call.
struct Problem {
  int images, channels, height, width;
  int rois, out_height, out_width;
  double spatial_scale;
  int sampling_ratio;
  bool aligned, take_max, channels_last;

  BCSR_INLINE int64_t pixels() const { return int64_t{height} * width; }
  BCSR_INLINE int64_t cells() const { return int64_t{out_height} * out_width; }

  // Distances in pixels to the right and lower neighbours; 0 where the map has no such neighbour.
  BCSR_INLINE int right() const { return width > 1 ? 1 : 0; }
  BCSR_INLINE int down() const { return height > 1 ? width : 0; }

  // Whether a roi's first number is a valid batch index.
  template <typename T>
  BCSR_INLINE bool has_image(T index) const {
    return index >= 0 && index < images && index == std::floor(index);
  }
};

template <typename T>
struct Point {
  T x, y;

  BCSR_INLINE Point operator+(Point other) const { return {x + other.x, y + other.y}; }
  BCSR_INLINE Point operator-(Point other) const { return {x - other.x, y - other.y}; }
  BCSR_INLINE Point operator*(T factor) const { return {x * factor, y * factor}; }
  BCSR_INLINE T norm() const { return std::sqrt(x * x + y * y); }
};

// The line across a patch at one u, or a gradient with respect to its two ends.
template <typename T>
struct Column {
  Point<T> top, bottom;

  BCSR_INLINE Point<T> at(T v) const { return top + (bottom - top) * v; }

  // The adjoint of `at`.
  BCSR_INLINE void add_gradient(T v, Point<T> grad) {
    top = top + grad * (1 - v);
    bottom = bottom + grad * v;
  }
};

// One roi, in the map's pixel indices.
template <typename T>
class Patch {
 public:
  int image;
  int grid_height, grid_width;  // Samples in each cell.

  Patch() = default;  // For CUDA's shared memory.

  BCSR_INLINE Patch(const Problem& p, const T* roi)
      : image(static_cast<int>(roi[0])),
        scale_(static_cast<T>(p.spatial_scale)),
        centre_(p.aligned ? T(0.5) : T(0)) {
    origin_ = Point<T>{roi[1], roi[2]} * scale_ - Point<T>{centre_, centre_};
    for (int i = 0; i < 8; ++i) {
      points_[i] = Point<T>{roi[1 + 2 * i] - roi[1], roi[2 + 2 * i] - roi[2]} * scale_;
    }
    grid_height = grid_width = p.sampling_ratio;
    if (p.sampling_ratio <= 0) {
      adapt_grid(p);
    }
    du_ = 1 / (T(p.out_width) * grid_width);
    dv_ = 1 / (T(p.out_height) * grid_height);
  }

  BCSR_INLINE int samples() const { return grid_height * grid_width; }

  // The coordinates of sample (iy, ix) of the cell at (row, col).
  BCSR_INLINE T u(int col, int ix) const { return (T(col) * grid_width + ix + centre_) * du_; }
  BCSR_INLINE T v(int row, int iy) const { return (T(row) * grid_height + iy + centre_) * dv_; }

  BCSR_INLINE Column<T> column(T u) const {
    const Column<T> relative = relative_column(u);
    return {origin_ + relative.top, origin_ + relative.bottom};
  }

  // The adjoint of `column`: adds to the gradients of the roi's 8 points.
  BCSR_INLINE void add_gradient(T u, Column<T> grad, Point<T>* grad_points) const {
    for (int i = 0; i < 4; ++i) {
      const T weight = bernstein(i, u) * scale_;
      grad_points[i] = grad_points[i] + grad.top * weight;
      grad_points[7 - i] = grad_points[7 - i] + grad.bottom * weight;
    }
  }

 private:
  static BCSR_INLINE T bernstein(int i, T u) {
    const T w = 1 - u;
    return i == 0 ? w * w * w : i == 1 ? 3 * w * w * u : i == 2 ? 3 * w * u * u : u * u * u;
  }

  BCSR_INLINE Column<T> relative_column(T u) const {
    Column<T> sum{};
    for (int i = 0; i < 4; ++i) {
      sum.top = sum.top + points_[i] * bernstein(i, u);
      sum.bottom = sum.bottom + points_[7 - i] * bernstein(i, u);
    }
    return sum;
  }

  // One sample a pixel, along the longer curve and across the widest gap between the two.
  BCSR_INLINE void adapt_grid(const Problem& p) {
    Column<T> last = relative_column(0);
    T top = 0, bottom = 0, gap = (last.bottom - last.top).norm();
    for (int i = 1; i <= kSegments; ++i) {
      const Column<T> next = relative_column(T(i) / kSegments);
      top += (next.top - last.top).norm();
      bottom += (next.bottom - last.bottom).norm();
      gap = std::fmax(gap, (next.bottom - next.top).norm());
      last = next;
    }
    grid_height = samples_per_cell(p, gap, p.out_height);
    grid_width = samples_per_cell(p, std::fmax(top, bottom), p.out_width);
  }

  // An extent counts up to the map's perimeter, so the map bounds the work that a roi can ask for.
  static BCSR_INLINE int samples_per_cell(const Problem& p, T extent, int cells) {
    const T cap = std::fmax(2 * (T(p.height) + p.width), T(kMinExtentCap));
    const T samples = std::ceil(std::fmin(extent, cap) / cells - T(kGridSlack));
    return static_cast<int>(std::fmin(std::fmax(samples, T(1)), T(kMaxGrid)));
  }

  T scale_, centre_, du_, dv_;
  Point<T> origin_;
  Point<T> points_[8];  // Relative to origin_, which keeps precision far from the map's corner.
};

// Linear interpolation between pixels `index` and `index + 1` of one axis, by roi_align's rule: a
// position up to one pixel outside the map moves to its edge, and one further out reads zero.
template <typename T>
struct Axis {
  int index;
  T low, high;  // The weights of the two pixels.
  T slope;  // d high / d position: 1, or 0 outside the map.

  // Has no branches, so that loops over it vectorise. NaN counts as outside.
  static BCSR_INLINE Axis locate(T position, int size) {
    const T last = T(size - 1);
    const T inside = (position >= -1) & (position <= T(size)) ? T(1) : T(0);
    const T slope = (position >= 0) & (position < last) ? T(1) : T(0);
    position = position > 0 ? position : T(0);
    position = position < last ? position : last;
    const int floor = static_cast<int>(position), limit = size > 1 ? size - 2 : 0;
    const int index = floor < limit ? floor : limit;
    const T high = (position - T(index)) * inside;
    return {index, inside - high, high, slope};
  }
};

// One value for each of the four pixels around a sample.
template <typename T>
struct Corners {
  T top_left, top_right, bottom_left, bottom_right;

  // `right` and `down` are distances in elements.
  template <typename Stored>
  static BCSR_INLINE Corners load(const Stored* data, int64_t right, int64_t down) {
    return {T(data[0]), T(data[right]), T(data[down]), T(data[down + right])};
  }

  // The adjoint of `load`. Calls add(address, value) for each corner.
  template <typename Add>
  BCSR_INLINE void scatter(T* data, int64_t right, int64_t down, Add add) const {
    add(data, top_left);
    add(data + right, top_right);
    add(data + down, bottom_left);
    add(data + down + right, bottom_right);
  }

  BCSR_INLINE Corners operator+(Corners other) const {
    return {
        top_left + other.top_left, top_right + other.top_right, bottom_left + other.bottom_left,
        bottom_right + other.bottom_right};
  }

  BCSR_INLINE Corners operator*(T factor) const {
    return {top_left * factor, top_right * factor, bottom_left * factor, bottom_right * factor};
  }

  BCSR_INLINE T dot(Corners other) const {
    return (top_left * other.top_left + bottom_left * other.bottom_left) +
        (top_right * other.top_right + bottom_right * other.bottom_right);
  }
};

// Bilinear interpolation at one point.
template <typename T>
struct Sample {
  Axis<T> x, y;

  static BCSR_INLINE Sample locate(const Problem& p, Point<T> point) {
    return {Axis<T>::locate(point.x, p.width), Axis<T>::locate(point.y, p.height)};
  }

  // The index of the top left pixel.
  BCSR_INLINE int pixel(const Problem& p) const { return y.index * p.width + x.index; }

  BCSR_INLINE Corners<T> weights() const {
    return {y.low * x.low, y.low * x.high, y.high * x.low, y.high * x.high};
  }

  // The gradient of `weights().dot(c)` with respect to the point. It is linear in `c`.
  BCSR_INLINE Point<T> gradient(Corners<T> c) const {
    return {
        x.slope * (y.low * (c.top_right - c.top_left) + y.high * (c.bottom_right - c.bottom_left)),
        y.slope * (x.low * (c.bottom_left - c.top_left) + x.high * (c.bottom_right - c.top_right))};
  }
};

// The part that one sample plays in pooling its cell. `winners` holds the index of the largest
// sample for each output element, and is not touched when averaging.
template <typename T, bool kMax>
struct Pooling {
  int sample;
  T share;

  BCSR_INLINE Pooling(const Patch<T>& patch, int iy, int ix)
      : sample(iy * patch.grid_width + ix), share(T(1) / patch.samples()) {}

  // Pools `value` into element i. Sample 0 initialises the element.
  BCSR_INLINE void forward(T value, T* output, int32_t* winners, int64_t i) const {
    if constexpr (kMax) {
      const bool wins = sample == 0 || (value > output[i]) | (value != value);
      output[i] = wins ? value : output[i];
      winners[i] = wins ? sample : winners[i];
    } else {
      output[i] = sample == 0 ? value * share : output[i] + value * share;
    }
  }

  // This sample's part of `grad`, the gradient of element i.
  BCSR_INLINE T backward(T grad, const int32_t* winners, int64_t i) const {
    if constexpr (kMax) {
      return winners[i] == sample ? grad : T(0);
    } else {
      return grad * share;
    }
  }
};

}  // namespace bcsr

#include "core/sketch/count_min.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>
#include <numbers>

#include "core/base/portable_math.h"
#include "core/sketch/pipeline.h"

namespace sketchd {
namespace {

using Shape = CountMin::Shape;

constexpr double kMaxConfidence = 0.99999;
constexpr size_t kMaxDepth = 12;  // At kMaxConfidence.

double WidthFor(const CountMinSpec& spec) {
  return std::ceil(std::numbers::e / spec.error);
}

double DepthFor(const CountMinSpec& spec) {
  return std::max(1.0, std::ceil(-PortableLog(1 - spec.confidence)));
}

Shape ShapeFor(const CountMinSpec& spec) {
  return {static_cast<uint64_t>(WidthFor(spec)),
          static_cast<uint64_t>(DepthFor(spec))};
}

// Calls `visit` with a value of the narrowest cell type that holds `count`.
auto WithCellFor(uint64_t count, auto&& visit) {
  if (count <= UINT16_MAX) return visit(uint16_t{});
  if (count <= UINT32_MAX) return visit(uint32_t{});
  return visit(uint64_t{});
}

// Calls `visit(i, the cells of hashes[i])` in order. A constant depth lets the
// compiler unroll the rows.
template <size_t kDepth, class Cell>
[[gnu::flatten]] void VisitRows(Cell* table, uint64_t width,
                                std::span<const Hash> hashes, auto visit) {
  Pipeline<16>(
      hashes.size(),
      [&](size_t i) {
        std::array<Cell*, kDepth> cells;
        Hash hash = hashes[i];
        for (size_t row = 0; row < kDepth; ++row, hash = Stir(hash)) {
          cells[row] = table + row * width + Reduce(hash, width);
          __builtin_prefetch(cells[row]);
        }
        return cells;
      },
      visit);
}

void ForEachItem(auto& table, Shape shape, std::span<const Hash> hashes,
                 auto visit) {
  boost::mp11::mp_with_index<kMaxDepth>(shape.depth - 1, [&](auto index) {
    VisitRows<index + 1>(table.data(), shape.width, hashes, visit);
  });
}

uint64_t Lowest(const auto& cells) {
  uint64_t lowest = UINT64_MAX;
  for (const auto* cell : cells) lowest = std::min<uint64_t>(lowest, *cell);
  return lowest;
}

template <class Cell>
constexpr uint64_t CellLimit(const LargeArray<Cell>& /*cells*/) {
  return std::numeric_limits<Cell>::max();
}

// Adds the items from `first` on, and returns the index of the one whose count
// the cells cannot hold, if any. Raises `largest` to the highest count met.
template <class Cell>
size_t AddWhileCountsFit(LargeArray<Cell>& table, Shape shape,
                         const WeightedHashes& input, size_t first,
                         uint64_t& largest) {
  const uint64_t* weights =
      input.weights.empty() ? nullptr : &input.weights[first];
  size_t next = first;
  ForEachItem(table, shape, std::span(input.hashes).subspan(first),
              [&](size_t i, const auto& cells) {
                if (largest > CellLimit(table)) return;
                const uint64_t count =
                    Lowest(cells) + (weights ? weights[i] : 1);
                largest = std::max(largest, count);
                if (count > CellLimit(table)) return;
                for (Cell* cell : cells) {
                  *cell = std::max(*cell, static_cast<Cell>(count));
                }
                next = first + i + 1;
              });
  return next;
}

}  // namespace

CountMin::CountMin(const Spec& spec) : spec_(spec), shape_(ShapeFor(spec)) {}

absl::StatusOr<CountMinSpec> CountMin::Resolve(const Spec& spec) {
  SKETCHD_RETURN_IF_ERROR(CheckFraction("error", spec.error));
  SKETCHD_RETURN_IF_ERROR(CheckFraction("confidence", spec.confidence));
  if (spec.confidence > kMaxConfidence) {
    return InvalidArgument("confidence must be at most {}, not {}",
                           FormatNumber(kMaxConfidence),
                           FormatNumber(spec.confidence));
  }
  SKETCHD_RETURN_IF_ERROR(
      CheckSize(WidthFor(spec) * DepthFor(spec) * sizeof(uint64_t),
                "raise the error or lower the confidence"));
  return spec;
}

// A row that is r times as wide fails 1 / 2r of the time, by Markov's
// inequality. Past 64 rows, two items share a hash sooner than all rows fail.
CountMinSpec CountMin::SpecFor(Shape shape) {
  const auto rows = static_cast<double>(std::min<uint64_t>(shape.depth, 64));
  const double widening = std::max(1.0, std::exp2(rows / kMaxDepth - 1));
  const double width =
      std::max(3.0, std::ceil(static_cast<double>(shape.width) * widening));
  // Just inside the steps at which another cell or row would be added.
  return {std::numbers::e / (width - 0.01),
          std::min(1 - std::exp(0.01 - rows), kMaxConfidence)};
}

absl::StatusOr<CountMin> CountMin::Create(const Spec& spec) {
  SKETCHD_RETURN_IF_ERROR(Resolve(spec).status());
  CountMin sketch(spec);
  sketch.cells_ =
      LargeArray<uint16_t>(sketch.shape_.width * sketch.shape_.depth);
  return sketch;
}

std::string CountMin::Guarantee(const Spec& spec) {
  return std::format(
      "Never counts too few. With confidence {}, counts too many by at most {} "
      "of the total weight. Doubles in size when a count passes 65,535, and "
      "again past 4,294,967,295.",
      FormatNumber(spec.confidence), FormatNumber(spec.error));
}

absl::Status CountMin::CheckSameShape(const Spec& a, const Spec& b) {
  Spec like_b = a;
  if (WidthFor(a) == WidthFor(b)) like_b.error = b.error;
  if (DepthFor(a) == DepthFor(b)) like_b.confidence = b.confidence;
  return CheckSameFields(like_b, b);
}

absl::StatusOr<uint64_t> CountMin::LoadOf(const Spec& /*spec*/,
                                          const WeightedHashes& input) {
  return TotalWeight(input.weights, input.hashes.size());
}

uint64_t CountMin::BytesAt(const Spec& spec, uint64_t load) {
  const Shape shape = ShapeFor(spec);
  return shape.width * shape.depth *
         WithCellFor(load, [](auto cell) { return sizeof(cell); });
}

absl::Status CountMin::Add(Items items, std::span<const uint64_t> weights) {
  return Apply({HashItems(items, spec_.ignore_case),
                {weights.begin(), weights.end()}})
      .status();
}

Counts CountMin::Count(Items items) const {
  return Ask({{this}}, HashItems(items, spec_.ignore_case));
}

absl::StatusOr<Nothing> CountMin::Apply(const WeightedHashes& input) {
  SKETCHD_ASSIGN_OR_RETURN(const uint64_t weight, LoadOf(spec_, input));
  SKETCHD_ASSIGN_OR_RETURN(const uint64_t items,
                           CheckedSum(items_, input.hashes.size()));
  // No cell exceeds the total weight, so this also keeps cells from wrapping.
  SKETCHD_ASSIGN_OR_RETURN(total_weight_, CheckedSum(total_weight_, weight));
  items_ = items;

  for (size_t next = 0; next < input.hashes.size();) {
    uint64_t largest = largest_cell_;
    next = std::visit(
        [&](auto& table) {
          return AddWhileCountsFit(table, shape_, input, next, largest);
        },
        cells_);
    WidenToHold(largest);
  }
  return Nothing();
}

void CountMin::WidenToHold(uint64_t count) {
  largest_cell_ = count;
  if (count <= fill().limit) return;
  WithCellFor(count, [&]<class Cell>(Cell) {
    cells_ = std::visit(
        [](const auto& narrow) {
          return LargeArray<Cell>(narrow.begin(), narrow.end());
        },
        cells_);
  });
}

// The sum of each sketch's lowest cell is at most the lowest sum of cells, so
// this is as tight as merging them, or tighter.
Counts CountMin::Ask(Union<CountMin> sketches, const Hashes& hashes) {
  Counts counts{Weights(hashes.size())};
  for (const CountMin* sketch : sketches) {
    std::visit(
        [&](const auto& table) {
          ForEachItem(table, sketch->shape_, hashes,
                      [&](size_t i, const auto& cells) {
                        AddSaturating(counts.estimates[i], Lowest(cells));
                      });
        },
        sketch->cells_);
    AddSaturating(counts.total_weight, sketch->total_weight_);
  }
  if (!sketches.empty()) {
    counts.max_overcount = sketches[0]->MaxOvercount(counts.total_weight);
    counts.confidence = sketches[0]->spec_.confidence;
  }
  return counts;
}

absl::Status CountMin::Merge(const CountMin& other) {
  SKETCHD_RETURN_IF_ERROR(CheckSameShape(spec_, other.spec_));
  SKETCHD_ASSIGN_OR_RETURN(const uint64_t items,
                           CheckedSum(items_, other.items_));
  SKETCHD_ASSIGN_OR_RETURN(total_weight_,
                           CheckedSum(total_weight_, other.total_weight_));
  items_ = items;

  // A first pass is needed only if a sum might not fit.
  if (largest_cell_ + other.largest_cell_ > fill().limit) {
    WidenToHold(std::visit(
        [](const auto& ours, const auto& theirs) {
          uint64_t largest = 0;
          for (size_t i = 0; i < ours.size(); ++i)
            largest = std::max(largest, uint64_t{ours[i]} + theirs[i]);
          return largest;
        },
        cells_, other.cells_));
  }
  largest_cell_ = std::visit(
      []<class Cell>(LargeArray<Cell>& table,
                     const auto& other_table) -> uint64_t {
        const std::span ours = table;
        const std::span theirs = other_table;
        Cell largest = 0;
        for (size_t i = 0; i < ours.size(); ++i)
          largest = std::max(largest, ours[i] += theirs[i]);
        return largest;
      },
      cells_, other.cells_);
  return absl::OkStatus();
}

uint64_t CountMin::MaxOvercount(uint64_t total_weight) const {
  return static_cast<uint64_t>(static_cast<double>(total_weight) * spec_.error);
}

Stats CountMin::stats() const {
  const uint64_t bytes = std::visit(
      [](const auto& table) { return std::span(table).size_bytes(); }, cells_);
  return {items_, bytes, static_cast<double>(MaxOvercount(total_weight_))};
}

Dimensions CountMin::dimensions() const {
  return {{"width", shape_.width},
          {"depth", shape_.depth},
          {"cell_bytes", stats().bytes / shape_.width / shape_.depth}};
}

Fill CountMin::fill() const {
  return {
      largest_cell_,
      std::visit([](const auto& table) { return CellLimit(table); }, cells_)};
}

void CountMin::Save(Writer& writer) const {
  writer.Put(items_);
  writer.Put(total_weight_);
  writer.Put(largest_cell_);
  std::visit([&](const auto& table) { writer.PutArray(table); }, cells_);
}

CountMin CountMin::Load(const Spec& spec, Reader& reader) {
  CountMin sketch(spec);
  reader.Get(sketch.items_);
  reader.Get(sketch.total_weight_);
  reader.Get(sketch.largest_cell_);
  WithCellFor(sketch.largest_cell_, [&]<class Cell>(Cell) {
    auto& table = sketch.cells_.emplace<LargeArray<Cell>>();
    reader.GetArray(sketch.shape_.width * sketch.shape_.depth, table);
    reader.Expect(reader.ok() &&
                      std::ranges::max(table) == sketch.largest_cell_ &&
                      sketch.largest_cell_ <= sketch.total_weight_,
                  "the counts do not agree with their totals");
  });
  return sketch;
}

}  // namespace sketchd

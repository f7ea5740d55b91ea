#include "server/service/batch.h"

namespace sketchd {
namespace {

// An operation with more items than this gains nothing from a run.
constexpr size_t kMostItemsInAPart = 64;

bool CanBeAPart(const Operation& operation) {
  const size_t items = operation.item_count();
  return !operation.message && operation.verb != Operation::kMessage &&
         !operation.request && operation.malformed.ok() && items > 0 &&
         items <= kMostItemsInAPart &&
         (operation.weights.count == 0 || operation.weights.count == items);
}

// A door often gives the very same bytes.
bool IsSame(std::string_view a, std::string_view b) {
  return a.size() == b.size() && (a.data() == b.data() || a == b);
}

bool DifferOnlyInItems(const Operation& a, const Operation& b) {
  return a.verb == b.verb && a.name == b.name && a.form == b.form &&
         IsSame(a.kind, b.kind) && a.options == b.options && a.peek == b.peek &&
         a.allow_stale == b.allow_stale &&
         (a.create && b.create ? IsSame(*a.create, *b.create)
                               : a.create == b.create) &&
         a.expiry == b.expiry && a.time == b.time &&
         (a.values.count == 0) == (b.values.count == 0) &&
         (a.weights.count == 0) == (b.weights.count == 0);
}

}  // namespace

void Operation::TakeMessage(std::unique_ptr<v1::Operation> taken) {
  message = std::move(taken);
  method = message->request_case();
  const auto write = [&](const auto& fields, const std::string& sketch) {
    name = sketch;
    request = RequestIdIn(fields);
  };
  if (message->has_create()) write(message->create(), message->create().name());
  if (message->has_rename()) write(message->rename(), message->rename().name());
  if (message->has_delete_())
    write(message->delete_(), message->delete_().name());
  if (message->has_update()) write(message->update(), message->update().name());
  if (message->has_merge())
    write(message->merge(), message->merge().destination());
  if (message->has_get()) {
    name = message->get().name();
    allow_stale = message->get().allow_stale();
  }
  if (message->has_query()) {
    const v1::QueryRequest& query = message->query();
    if (!query.names().empty()) name = query.names(0);
    allow_stale = query.allow_stale();
    is_wide = query.names_size() != 1 || !query.prefix().empty() ||
              query.has_similarity() || query.has_overlap();
  }
}

Run FirstRun(std::span<const Operation> rest) {
  size_t size = 1;
  while (size < rest.size() && DifferOnlyInItems(rest[0], rest[size]) &&
         CanBeAPart(rest[size]) && (size > 1 || CanBeAPart(rest[0])))
    ++size;
  return rest.first(size);
}

wire::Addition Batch::ItemsOf(Run run) const {
  const auto of = [&](const auto& column, Operation::Cells Operation::* cells) {
    const uint32_t first = (run.front().*cells).first;
    const Operation::Cells last = run.back().*cells;
    return std::span(column).subspan(first, last.first + last.count - first);
  };
  wire::Addition all{run[0].name,
                     {run[0].form},
                     of(values, &Operation::values),
                     of(weights, &Operation::weights)};
  if (run[0].form == wire::ItemsView::kItems) {
    all.items.items = of(items, &Operation::items);
  } else {
    all.items.hashes = of(hashes, &Operation::items);
  }
  if (run[0].message) {
    const auto& documents = run[0].message->add().documents();
    all.documents = {documents.data(), static_cast<size_t>(documents.size())};
  }
  return all;
}

std::optional<RequestId> Batch::SharedIdAt(const Operation& operation) const {
  std::optional<RequestId> id = request;
  if (id) id->index += IndexOf(operation);
  return id;
}

void Batch::GoBackTo(const Mark& mark) {
  operations.resize(mark.operations);
  items.resize(mark.items);
  values.resize(mark.values);
  weights.resize(mark.weights);
}

void Batch::Append(const Batch& other) {
  for (const Operation& operation : other.operations) {
    Operation& copy = operations.emplace_back(operation);
    copy.items.first +=
        copy.form == wire::ItemsView::kItems ? items.size() : hashes.size();
    copy.values.first += values.size();
    copy.weights.first += weights.size();
  }
  items.append_range(other.items);
  hashes.insert(hashes.end(), other.hashes.begin(), other.hashes.end());
  values.insert(values.end(), other.values.begin(), other.values.end());
  weights.insert(weights.end(), other.weights.begin(), other.weights.end());
}

size_t Batch::bytes() const {
  const auto bytes_of = [](const auto&... lists) {
    return ((lists.capacity() * sizeof(lists[0])) + ...);
  };
  return bytes_of(operations, answers, items, hashes, values, weights);
}

void Batch::Clear() {
  tag = 0;
  is_atomic = false;
  request.reset();
  GoBackTo({});
  answers.clear();
  hashes.resize(0);
  kept.clear();
}

v1::OperationResult& Batch::NewResultFor(const Operation& operation) {
  return *(AnswerTo(operation).message =
               std::make_unique<v1::OperationResult>());
}

}  // namespace sketchd

#include "server/store/work.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/sketch/weighted_sum.h"

namespace sketchd {
namespace {

using Slot = std::optional<AnySketch>;
using Receipt = std::optional<AnyReceipt>;

// Specs and exports are checked before the log, so this cannot fail.
AnySketch Unpack(std::string_view exported) {
  return AnySketch::Import(exported).value();
}

// Makes one command's change to a sketch, and sets its outcomes.
class Change {
 public:
  Change(const Work& work, Slot& sketch, KeptUnions& unions)
      : work_(work),
        command_(*work.command),
        sketch_(sketch),
        unions_(unions) {}

  // The reply is set within the turn, so a snapshot that has the change has
  // that too.
  void Make() {
    for (const ClockStep& step : work_.steps)
      sketch_->Move(step.since, step.from, step.to);
    work_.position == 0 ? Conclude() : std::visit(*this, command_.action);
    if (work_.request) work_.request->reply.Set(command_.outcomes);
  }

  void operator()(const action::Edit& edit) {
    CreateIfNew();
    if (command_.ends.empty()) return Edit(edit);
    if (!command_.options.report || ReportsByItem(work_.object->spec())) {
      Edit(edit);
      if (command_.outcomes[0].status.ok()) return;
      // Nothing was changed, and only the parts that are at fault may fail.
      command_.outcomes.clear();
    }
    for (const Command& part : command_.Split())
      Edit(std::get<action::Edit>(part.action));
  }

  void operator()(const action::Merge& merge) {
    MergeIn(Unpack(merge.exported));
  }

  void operator()(const action::Unite& /*unite*/) {
    MergeIn(unions_.At(work_.position, [&] -> absl::StatusOr<AnySketch> {
      std::optional<AnySketch> all;
      for (const ObjectPtr& source : work_.others)
        SKETCHD_RETURN_IF_ERROR(AddToUnion(all, *source->sketch(), work_.now));
      return *std::move(all);
    }));
  }

  void operator()(const action::Combine& /*combine*/) {
    const SketchSpec& spec = work_.object->spec();
    std::vector<Term> terms;
    for (size_t i = 0; i < work_.others.size(); ++i) {
      if (work_.weights[i] > 0)
        terms.push_back({*work_.others[i]->sketch(), work_.weights[i]});
    }
    absl::StatusOr<AnySketch> sum = unions_.At(
        work_.position, [&] { return WeightedSum(spec, terms, work_.now); });
    if (!sum.ok() && work_.replaces) {
      // The old sketch has already lost its name, and must not lose its items.
      auto old = WeightedSum(spec, {{Term{*work_.others.back()->sketch()}}},
                             work_.now);
      if (old.ok()) sketch_ = *std::move(old);
    }
    MergeIn(std::move(sum));
  }

  void operator()(const action::Import& import) {
    sketch_ = Unpack(import.exported);
    Conclude();
  }

  void operator()(const action::Slide& /*slide*/) {
    sketch_->Slide(work_.now);
    Conclude();
  }

  // Of the others, only Create gets here.
  void operator()(const auto& /*create*/) {
    CreateIfNew();
    Conclude();
  }

 private:
  void CreateIfNew() {
    if (!sketch_) sketch_ = AnySketch::Create(work_.object->spec()).value();
  }

  void Edit(const action::Edit& edit) {
    Report report;
    absl::StatusOr<Receipt> receipt = ApplyEdit(
        *sketch_, edit.input, work_.now, edit.event, command_.options, report);
    if (!receipt.ok()) return Fail(receipt.status());
    Conclude(*std::move(receipt));
    if (command_.options.report)
      command_.outcomes.back().report = std::move(report);
  }

  void MergeIn(absl::StatusOr<AnySketch> all) {
    absl::Status status = all.status();
    if (all.ok() && sketch_) status = sketch_->Merge(*all, work_.now);
    if (all.ok() && !sketch_) sketch_ = *std::move(all);
    CreateIfNew();
    status.ok() ? Conclude() : Fail(status);
  }

  void Conclude(Receipt receipt = std::nullopt) {
    const bool created =
        work_.creates && !work_.replaces && command_.outcomes.empty();
    command_.outcomes.emplace_back().result.emplace(
        created, work_.object->spec(), sketch_->stats(work_.now), work_.expiry,
        std::move(receipt));
  }

  void Fail(const absl::Status& status) {
    command_.outcomes.push_back({status});
  }

  const Work& work_;
  Command& command_;
  Slot& sketch_;
  KeptUnions& unions_;
};

bool Changes(const Work& work) { return work.position > 0; }

bool IsMadeOnACopy(const Work& work) {
  return Changes(work) && !work.creates && work.object->is_changed_on_a_copy();
}

// About how many bytes it touches. The caller has the turn.
uint64_t BytesTouched(const Work& work) {
  constexpr uint64_t kMany = kQuickBytes + 1;
  if (work.read) return work.read->bytes_touched;
  if (!Changes(work)) return 0;
  const Command& command = *work.command;
  const SketchSpec& spec = work.object->spec();
  if (IsMadeOnACopy(work) ||
      std::holds_alternative<action::Slide>(command.action))
    return kMany;
  uint64_t bytes = command.log_bytes + command.growth_bytes;
  for (const ObjectPtr& source : work.others) bytes += source->bytes();
  if (!work.weights.empty())
    bytes *= 1 + std::bit_width(std::ranges::max(work.weights));
  if (!work.object->sketch()) return bytes + BytesAt(spec, 0);
  const auto* edit = std::get_if<action::Edit>(&command.action);
  if (edit == nullptr) return bytes + work.object->bytes();
  if (command.options.report && !ReportsByItem(spec))
    bytes += command.part_count() * work.object->bytes();
  if (!spec.window) return bytes;
  // It may have to make a slice, and free another.
  const std::optional<SliceRange> held = work.object->sketch()->held();
  const SliceNumber slice =
      spec.window->SliceOf(edit->event.value_or(work.now));
  return held && held->last == slice ? bytes : bytes + work.object->bytes();
}

void NoteChange(const Work& work) {
  const std::optional<Result>& result = work.command->outcomes.back().result;
  work.object->Changed(work.position, result ? result->stats.bytes
                                             : work.object->sketch()->bytes());
}

// The caller has the turn and, if the work changes the sketch, has shut the
// gate.
void Do(const Work& work, KeptUnions& unions) {
  if (work.read) return work.read->answer(*work.read, work.now);
  Change(work, work.object->sketch(), unions).Make();
  if (Changes(work)) NoteChange(work);
}

// With the turn, for as long as it takes.
void DoSlowly(const Work& work, KeptUnions& unions) {
  Object& object = *work.object;
  if (!Changes(work)) return Do(work, unions);
  if (!IsMadeOnACopy(work)) {
    object.Shut();
    Do(work, unions);
    return object.Open();
  }
  Slot copy = object.sketch()->Clone();
  Change(work, copy, unions).Make();
  object.Shut();
  object.sketch().swap(copy);
  NoteChange(work);
  object.Open();
}

// After the turn, since it may finish a retry's group.
void AnswerRetries(const Work& work) {
  if (work.request) work.request->reply.Announce();
}

// An atomic group's work, while it gathers the turns that it needs.
class Together : public std::enable_shared_from_this<Together> {
 public:
  Together(std::vector<Work> works, bool bars, const Workshop& shop)
      : works_(std::move(works)), bars_(bars), shop_(shop) {
    for (const Work& work : works_) {
      if (work.object) objects_.push_back(work.object.get());
      for (const ObjectPtr& other : work.others)
        objects_.push_back(other.get());
      if (work.creates) created_.push_back(work.object.get());
    }
    // Gates are shut in the order in which readers enter them.
    std::ranges::sort(objects_);
    objects_.erase(std::ranges::unique(objects_).begin(), objects_.end());
    std::ranges::sort(created_);
  }

  // Turns are asked for in the log's order, so no two groups can each have one
  // that the other waits for.
  void Start() {
    shop_.group.Hold();
    for (Object* object : objects_) {
      if (bars_) object->Bar();
      if (std::ranges::binary_search(created_, object) || object->TryTurn())
        continue;
      ++awaited_;
      object->WhenTurn([self = shared_from_this()] {
        if (--self->awaited_ == 0) self->FinishSlowly();
        return Object::Turn::kKept;
      });
    }
    if (--awaited_ > 0) return;
    if (shop_.never_defers) return FinishSlowly();
    if (IsQuick() && TryShutAll()) return Finish();
    shop_.workers.Post([self = shared_from_this()] { self->FinishSlowly(); });
  }

 private:
  bool IsQuick() const {
    uint64_t bytes = 0;
    for (const Work& work : works_) bytes += BytesTouched(work);
    return bytes <= kQuickBytes;
  }

  bool TryShutAll() {
    const auto busy =
        std::ranges::find_if_not(objects_, &Object::TryShutBriefly);
    if (busy == objects_.end()) return true;
    for (Object* object : std::span(objects_.begin(), busy)) {
      if (object->sketch()) object->Open();
    }
    return false;
  }

  void FinishSlowly() {
    for (Object* object : objects_) object->Shut();
    Finish();
  }

  void Finish() {
    for (const Work& work : works_) Do(work, shop_.unions);
    for (Object* object : objects_) {
      if (bars_) object->Unbar();
      object->Open();
      object->EndTurn();
    }
    std::ranges::for_each(works_, AnswerRetries);
    works_.clear();
    shop_.group.Release();
  }

  std::vector<Work> works_;
  const bool bars_;
  const Workshop shop_;
  std::vector<Object*> objects_;
  std::vector<Object*> created_;
  std::atomic<size_t> awaited_ = 1;  // With one for Start itself.
};

}  // namespace

void Start(Work work, Workshop& shop) {
  if (!work.object) return Do(work, shop.unions);
  Object& object = *work.object;
  const bool has_turn = work.creates || object.TryTurn();
  if (has_turn && shop.never_defers) {
    DoSlowly(work, shop.unions);
    object.EndTurn();
    return AnswerRetries(work);
  }
  if (work.read) shop.bytes_read += work.read->bytes_touched;
  const bool has_read_enough = work.read && shop.bytes_read > 4 * kQuickBytes;
  if (has_turn && !has_read_enough && BytesTouched(work) <= kQuickBytes &&
      (!Changes(work) || object.TryShutBriefly())) {
    Do(work, shop.unions);
    if (Changes(work)) object.Open();
    object.EndTurn();
    return AnswerRetries(work);
  }

  shop.group.Hold();
  Job job = [work = std::move(work), shop]() mutable {
    DoSlowly(work, shop.unions);
    work.object->EndTurn();
    AnswerRetries(std::exchange(work, {}));
    shop.group.Release();
  };
  if (has_turn) return shop.workers.Post(std::move(job));
  object.WhenTurn([job = std::move(job)]() mutable {
    job();
    return Object::Turn::kKept;
  });
}

void StartTogether(std::vector<Work> works, bool bars, const Workshop& shop) {
  std::make_shared<Together>(std::move(works), bars, shop)->Start();
}

}  // namespace sketchd

#include "server/store/apply.h"

#include <utility>

namespace sketchd {
namespace {

using Slot = std::optional<AnySketch>;
using Receipt = std::optional<AnyReceipt>;
using Work = absl::AnyInvocable<absl::StatusOr<Receipt>(Slot&)>;

// Work that touches more than this leaves the log's thread.
constexpr uint64_t kQuickBytes = uint64_t{256} << 10;

// Specs and exports are checked before the log, so these two cannot fail.
void CreateIfNew(Slot& sketch, const AnySpec& spec) {
  if (!sketch) sketch = AnySketch::Create(spec).value();
}

AnySketch Unpack(std::string_view exported) {
  return AnySketch::Import(exported).value();
}

// Carries out one command.
class Execution {
 public:
  Execution(State& state, Position position, CommandLog::Delivery& delivery)
      : state_(state),
        position_(position),
        name_(delivery.command.name),
        bytes_(std::move(delivery.bytes)),
        done_(std::move(delivery.done)),
        object_(state.directory.Find(name_)) {}

  void operator()(const action::Create& create) {
    if (!MatchesOrRefuse(create.spec)) return;
    Change(create.spec, [spec = create.spec](Slot& sketch) {
      CreateIfNew(sketch, spec);
      return Receipt();
    });
  }

  void operator()(action::Add& add) {
    if (!add.create && !object_) return Finish(NoSuchSketch(name_));
    if (!add.create && object_->spec() != add.spec) {
      return Finish(Aborted(
          "{:?} was replaced during the add, which changed nothing; try again",
          name_));
    }
    if (!MatchesOrRefuse(add.spec)) return;
    const AnySpec spec = add.spec;
    Change(spec, [add = std::move(add)](Slot& sketch) {
      CreateIfNew(sketch, add.spec);
      return absl::StatusOr<Receipt>(sketch->Apply(add.input));
    });
  }

  void operator()(const action::Merge& merge) {
    if (merge.exported.empty()) {
      if (!object_) return Finish(NoSuchSketch(name_));
      return Change(merge.spec, [](Slot&) { return Receipt(); });
    }
    Change(merge.spec,
           [merge, keep = bytes_](Slot& sketch) -> absl::StatusOr<Receipt> {
             if (sketch) {
               SKETCHD_RETURN_IF_ERROR(sketch->Merge(Unpack(merge.exported)));
             } else {
               sketch = Unpack(merge.exported);
             }
             return Receipt();
           });
  }

  void operator()(const action::Import& import) {
    if (object_ && !import.replace) return Finish(NameTaken(name_));
    object_ = nullptr;
    Change(import.spec, [import, keep = bytes_](Slot& sketch) {
      sketch = Unpack(import.exported);
      return Receipt();
    });
  }

  void operator()(const action::Rename& rename) {
    if (!object_) return Finish(NoSuchSketch(name_));
    if (!rename.replace && state_.directory.Find(rename.new_name)) {
      return Finish(NameTaken(rename.new_name));
    }
    state_.directory.Rename(name_, rename.new_name);
    Finish(absl::OkStatus());
  }

  void operator()(const action::Delete& /*deletion*/) {
    if (!object_) return Finish(NoSuchSketch(name_));
    state_.directory.Erase(name_);
    object_ = nullptr;  // So that its memory is back before the reply.
    Finish(absl::OkStatus());
  }

  void operator()(const action::Refuse& refuse) { Finish(refuse.reason); }

 private:
  static absl::Status NameTaken(std::string_view name) {
    return AlreadyExists("{:?} exists; delete it or ask to replace it", name);
  }

  void Finish(absl::Status status) { done_({std::move(status)}); }

  bool MatchesOrRefuse(const AnySpec& spec) {
    if (!object_ || object_->spec() == spec) return true;
    Finish(SpecConflict(name_, object_->spec(), spec));
    return false;
  }

  // Gives `work` its turn on the sketch, which is created if it is missing.
  void Change(const AnySpec& spec, Work work) {
    if (object_ && position_ <= object_->last_accepted()) {
      return done_(state_.saved_outcomes[position_]);
    }
    const bool created = !object_;
    if (created) {
      object_ = std::make_shared<Object>(spec, state_.budget, state_.workers);
      state_.directory.Put(name_, object_);
    }
    const uint64_t new_bytes =
        created ? BytesAt(spec, 0) : object_->growth().bytes();
    const bool quick =
        state_.recovering || bytes_->size() + new_bytes <= kQuickBytes;
    object_->Apply(
        {position_, quick,
         [work = std::move(work), created](Slot& sketch) mutable -> Outcome {
           absl::StatusOr<Receipt> receipt = work(sketch);
           if (!receipt.ok()) return {receipt.status()};
           return {absl::OkStatus(),
                   Result{created, sketch->spec(), sketch->stats(),
                          *std::move(receipt)}};
         },
         std::move(done_)});
  }

  State& state_;
  const Position position_;
  const std::string& name_;
  const std::shared_ptr<const std::string> bytes_;
  OnOutcome done_;
  ObjectPtr object_;
};

}  // namespace

void Apply(State& state, Position position, CommandLog::Delivery delivery) {
  if (delivery.command.request) {
    const auto admission = state.requests.Admit(position, delivery.command,
                                                delivery.bytes->size());
    if (!admission.ok()) return delivery.done({admission.status()});
    admission->reply->WhenSet(std::move(delivery.done));
    if (admission->is_retry) return;
    delivery.done = [reply = admission->reply](const Outcome& outcome) {
      reply->Set(outcome);
    };
  }
  std::visit(Execution(state, position, delivery), delivery.command.action);
}

}  // namespace sketchd

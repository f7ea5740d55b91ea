#include "proto/wire/spec.h"

#include <fmt/format.h>

#include <optional>
#include <vector>

#include "proto/wire/kind.h"

namespace sketchd::wire {

absl::StatusOr<AnySpec> ReadSpec(const v1::Spec& message) {
  std::optional<AnySpec> spec;
  ForEachKind([&]<class S>() {
    if (const auto typed = Kind<S>::ReadSpec(message)) spec = *typed;
  });
  if (spec) return *spec;

  std::vector<std::string_view> names;
  ForEachKind([&]<class S>() { names.push_back(S::kName); });
  return InvalidArgument("the spec names no kind; choose one of {}",
                         fmt::join(names, ", "));
}

v1::Spec WriteSpec(const AnySpec& spec) {
  v1::Spec message;
  VisitKind(spec, [&]<class S>(const auto& typed) {
    Kind<S>::WriteSpec(typed, message);
  });
  return message;
}

}  // namespace sketchd::wire

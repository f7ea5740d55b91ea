#include "server/service/authorize.h"

namespace sketchd {
namespace {

absl::Status CheckReads(
    const Grants& grants,
    const google::protobuf::RepeatedPtrField<std::string>& names,
    std::string_view prefix) {
  for (const std::string& name : names)
    SKETCHD_RETURN_IF_ERROR(grants.Check(Right::kRead, name));
  return prefix.empty() ? absl::OkStatus() : grants.Check(Right::kRead, prefix);
}

Right ToPutAt(bool replace) { return replace ? Right::kAdmin : Right::kWrite; }

}  // namespace

absl::Status Authorize(const Grants& grants, const Operation& operation) {
  switch (operation.method) {
    case v1::Operation::kCreate:
    case v1::Operation::kAdd:
    case v1::Operation::kRemove:
      return grants.Check(Right::kWrite, operation.name);
    // Whatever can make a sketch disappear needs the highest right.
    case v1::Operation::kDelete:
    case v1::Operation::kUpdate:
      return grants.Check(Right::kAdmin, operation.name);
    case v1::Operation::kRename: {
      const v1::RenameRequest& rename = operation.message->rename();
      SKETCHD_RETURN_IF_ERROR(grants.Check(Right::kAdmin, rename.name()));
      return grants.Check(ToPutAt(rename.replace()), rename.new_name());
    }
    case v1::Operation::kMerge: {
      const v1::MergeRequest& merge = operation.message->merge();
      const bool may_lose =
          merge.into() != v1::INTO_NEW &&
          (merge.into() != v1::INTO_UNSPECIFIED || merge.has_spec());
      SKETCHD_RETURN_IF_ERROR(grants.Check(ToPutAt(may_lose), operation.name));
      return CheckReads(grants, merge.sources(), "");
    }
    case v1::Operation::kGet:
    case v1::Operation::kQuery: {
      if (!operation.is_wide) return grants.Check(Right::kRead, operation.name);
      const v1::QueryRequest& query = operation.message->query();
      SKETCHD_RETURN_IF_ERROR(
          CheckReads(grants, query.names(), query.prefix()));
      SKETCHD_RETURN_IF_ERROR(CheckReads(grants, query.overlap().minus(), ""));
      return CheckReads(grants, query.similarity().names(),
                        query.similarity().prefix());
    }
    case v1::Operation::REQUEST_NOT_SET:
      break;
  }
  return InvalidArgument("the operation is empty");
}

absl::Status Authorize(const Grants& grants, const v1::ImportCommit& commit) {
  return grants.Check(ToPutAt(commit.replace()), commit.name());
}

}  // namespace sketchd

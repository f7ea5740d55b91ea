#include "proto/wire/methods.h"

#include <unordered_map>

#include "sketchd/v1/blocklist_service.pb.h"

namespace sketchd::wire {

const std::string& MethodFor(const google::protobuf::Message& request) {
  static const auto& methods = *new auto([] {
    std::unordered_map<const google::protobuf::Descriptor*, std::string> paths;
    paths[nullptr] = "";
    for (const auto* service :
         {v1::AddRequest::descriptor()->file()->service(0),
          v1::CheckRequest::descriptor()->file()->service(0),
          v1::SnapshotRequest::descriptor()->file()->service(0)}) {
      for (int i = 0; i < service->method_count(); ++i) {
        const auto& method = *service->method(i);
        if (method.client_streaming() || method.server_streaming()) continue;
        paths[method.input_type()] =
            "/" + service->full_name() + "/" + method.name();
      }
    }
    return paths;
  }());
  const auto found = methods.find(request.GetDescriptor());
  return found != methods.end() ? found->second : methods.at(nullptr);
}

const std::string& HomeName(const google::protobuf::Message& request) {
  static const auto& none = *new std::string;
  const auto& reflection = *request.GetReflection();
  for (const char* name : {"name", "names", "destination"}) {
    const auto* field = request.GetDescriptor()->FindFieldByName(name);
    if (field == nullptr) continue;
    if (!field->is_repeated())
      return reflection.GetStringReference(request, field, nullptr);
    if (reflection.FieldSize(request, field) > 0)
      return reflection.GetRepeatedStringReference(request, field, 0, nullptr);
  }
  return none;
}

std::vector<std::string> HoldersOf(const v1::Topology& topology,
                                   uint32_t partition) {
  std::vector<std::string> addresses;
  for (const v1::Member& member : topology.members()) {
    for (const v1::Holding& holding : member.holdings()) {
      if (holding.partition() == partition && holding.trouble().empty())
        addresses.push_back(member.address());
    }
  }
  return addresses;
}

}  // namespace sketchd::wire

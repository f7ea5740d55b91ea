// The C++ client. Include this header alone.
//
//   sketchd::client::Client client("127.0.0.1:7464");
//   auto seen = client.Create<sketchd::client::BloomFilter>("seen", {});
//   if (seen.ok()) absl::StatusOr<bool> is_new = seen->Add("an item");

#ifndef SKETCHD_CLIENT_CLIENT_H_
#define SKETCHD_CLIENT_CLIENT_H_

#include <chrono>
#include <concepts>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "client/connection.h"
#include "client/sketches.h"
#include "core/sketch/any_sketch.h"
#include "proto/wire/limits.h"
#include "sketchd/v1/admin_service.pb.h"

namespace sketchd::client {

enum class IfExists { kFail, kReplace };
enum class IfMissing { kFail, kSkip };

// Thread-safe; share one. The .proto files describe each call and response.
class Client {
 public:
  // Connects on first use. A call, with its retries, ends after `timeout`.
  explicit Client(
      const std::string& address = std::string(wire::kDefaultAddress),
      Timeout timeout = std::chrono::seconds(30))
      : connection_(Connection::To(address)), timeout_(timeout) {}

  // Creates the sketch unless it exists with the same spec.
  template <std::derived_from<Handle> Sketch>
  absl::StatusOr<Sketch> Create(const std::string& name,
                                const typename Sketch::Spec& spec) const {
    SKETCHD_RETURN_IF_ERROR(Create(name, AnySpec(spec)).status());
    return Sketch(*connection_, name, spec, timeout_);
  }
  absl::StatusOr<v1::CreateResponse> Create(const std::string& name,
                                            const AnySpec& spec) const;

  // For a sketch that exists. FAILED_PRECONDITION if it is of another kind; a
  // plain Handle takes any.
  template <std::derived_from<Handle> Sketch>
  absl::StatusOr<Sketch> Open(const std::string& name) const {
    SKETCHD_ASSIGN_OR_RETURN(const AnySpec spec, SpecOf(name));
    if constexpr (requires { typename Sketch::Spec; }) {
      SKETCHD_RETURN_IF_ERROR(CheckSameKind(spec, typename Sketch::Spec()));
    }
    return Sketch(*connection_, name, spec, timeout_);
  }

  absl::StatusOr<v1::SketchInfo> Get(const std::string& name) const;
  // Every page.
  absl::StatusOr<std::vector<v1::SketchInfo>> List(
      const std::string& prefix = "") const;
  absl::Status Rename(const std::string& name, const std::string& new_name,
                      IfExists if_exists = IfExists::kFail) const;
  absl::Status Delete(const std::string& name) const;
  absl::StatusOr<v1::MergeResponse> Merge(
      const std::string& destination, const std::vector<std::string>& sources,
      IfMissing if_missing = IfMissing::kFail) const;

  // The bytes are those of AnySketch::Export and AnySketch::Import.
  absl::StatusOr<std::string> Export(const std::string& name) const;
  absl::StatusOr<v1::SketchInfo> Import(
      const std::string& name, std::string_view exported,
      IfExists if_exists = IfExists::kFail) const;

  // Any unary call, as one message, such as a union query or a batch:
  //   client.Call<v1::BatchResponse>(batch_request)
  template <class Response>
  absl::StatusOr<Response> Call(auto request) const {
    return connection_->Call<Response>(std::move(request), timeout_);
  }

  // UNAVAILABLE, at once, if nothing accepts a connection.
  absl::Status CheckReachable() const {
    return connection_->CheckReachable(timeout_);
  }

 private:
  absl::StatusOr<AnySpec> SpecOf(const std::string& name) const;

  std::unique_ptr<Connection> connection_;
  Timeout timeout_;
};

}  // namespace sketchd::client

#endif  // SKETCHD_CLIENT_CLIENT_H_

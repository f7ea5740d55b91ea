#include "server/http/site.h"

#include <unistd.h>

#include <filesystem>

#include "absl/strings/ascii.h"
#include "server/http/assets.h"
#include "server/http/json_api.h"
#include "server/http/safe_browsing_api.h"

namespace sketchd::http {
namespace {

constexpr char kPlainText[] = "text/plain; charset=utf-8";

std::optional<Response> FindAsset(const std::string& path) {
  const std::map<std::string, std::string> types = {{".css", "text/css"},
                                                    {".html", "text/html"},
                                                    {".js", "text/javascript"},
                                                    {".svg", "image/svg+xml"}};
  const auto asset = Assets().find(path == "/" ? "index.html" : path.substr(1));
  if (asset == Assets().end()) return std::nullopt;
  return Response{200,
                  types.at(std::filesystem::path(asset->first).extension()) +
                      "; charset=utf-8",
                  std::string(asset->second)};
}

}  // namespace

Site::Site(SiteOptions options) : options_(std::move(options)) {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  options_.hosts.insert(options_.hosts.end(), {"localhost", name.data()});
  for (std::string& host : options_.hosts) absl::AsciiStrToLower(&host);
}

void Site::set_service(Service* service) {
  is_ready_ = false;
  const std::lock_guard lock(api_mutex_);
  service_ = service;
  is_ready_ = service != nullptr;
}

void Site::Handle(Request request, std::function<void(Response)> reply) {
  const bool is_quick = IsHashSearch(request);
  auto answer = [this, request = std::move(request), reply = std::move(reply)] {
    Response response = Route(request);
    response.headers.insert(
        response.headers.end(),
        {{"Cache-Control", "no-store"},
         {"Content-Security-Policy",
          "default-src 'self'; base-uri 'none'; frame-ancestors 'none'"},
         {"X-Content-Type-Options", "nosniff"}});
    reply(std::move(response));
  };
  is_quick ? answer() : workers_.Post(std::move(answer));
}

bool Site::IsReady() const {
  if (!is_ready_) return false;
  const std::shared_lock lock(api_mutex_);
  return service_ != nullptr && service_->publisher().is_ready();
}

Response Site::Route(const Request& request) const {
  if (request.path == "/healthz") return {200, kPlainText, "ok\n"};
  if (request.path == "/readyz")
    return IsReady() ? Response{200, kPlainText, "ok\n"}
                     : Response{503, kPlainText, "not ready\n"};
  absl::StatusOr<Response> response = Answer(request);
  return response.ok() ? *std::move(response)
                       : ErrorResponse(response.status());
}

absl::StatusOr<Response> Site::Answer(const Request& request) const {
  if (options_.checks_host && !request.host_is_our_address &&
      std::ranges::count(options_.hosts, request.host) == 0)
    return PermissionDenied(
        "the Host {} is not this machine; allow it with --http-host, or use "
        "--tokens",
        Quoted(request.host));
  if (request.method != "GET" && request.method != "HEAD" &&
      request.method != "POST")
    return absl::UnimplementedError(
        "HTTP is read-only, and takes GET, HEAD and POST");
  if (std::optional<Response> asset = FindAsset(request.path))
    return *std::move(asset);

  const absl::Status not_ready =
      Unavailable("the server is starting or stopping");
  if (!is_ready_) return not_ready;
  const std::shared_lock lock(api_mutex_);
  if (service_ == nullptr) return not_ready;
  const bool is_for_safe_browsing = IsForSafeBrowsing(request);
  const BlockingService service{
      *service_, Caller(is_for_safe_browsing ? AuthorizationOrKey(request)
                                             : request.authorization,
                        Transport::kHttp)};
  if (const absl::Status known = service_->Authenticate(service.caller);
      !known.ok()) {
    service_->CountUnread(service.caller, known);
    return known;
  }
  if (is_for_safe_browsing) return AnswerSafeBrowsing(service, request);
  if (request.path == "/metrics")
    return Scrape(service, options_.metrics, request.accept);
  SKETCHD_ASSIGN_OR_RETURN(std::string body, AnswerInJson(service, request));
  return Response{200, "application/json", std::move(body)};
}

}  // namespace sketchd::http

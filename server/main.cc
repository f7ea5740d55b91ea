// Wires the server together and runs it until a signal.

#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/host_name.hpp>
#include <boost/asio/signal_set.hpp>
#include <csignal>
#include <format>
#include <fstream>
#include <sstream>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/synchronization/mutex.h"
#include "core/base/vectors.h"
#include "server/data_directory.h"
#include "server/grpc/rpc_server.h"
#include "server/heap.h"
#include "server/http/http_server.h"
#include "server/net/listener.h"
#include "server/options.h"
#include "server/redis/redis_server.h"
#include "server/service/service.h"
#include "server/storage/posix_file_system.h"
#include "server/store/housekeeper.h"
#include "server/store/partition.h"
#include "server/store/pause.h"

namespace sketchd {
namespace {

absl::StatusOr<std::string> ReadSetting(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) return absl::ErrnoToStatus(errno, "cannot open " + path);
  std::ostringstream text;
  text << file.rdbuf();
  return std::move(text).str();
}

absl::StatusOr<std::optional<Tls>> ReadTls(const Options& options) {
  if (options.tls_cert.empty()) return std::nullopt;
  Tls tls;
  SKETCHD_ASSIGN_OR_RETURN(tls.certificate, ReadSetting(options.tls_cert));
  SKETCHD_ASSIGN_OR_RETURN(tls.key, ReadSetting(options.tls_key));
  if (!options.tls_client_ca.empty()) {
    SKETCHD_ASSIGN_OR_RETURN(tls.client_ca, ReadSetting(options.tls_client_ca));
  }
  SKETCHD_RETURN_IF_ERROR(ContextFor(tls).status());
  return tls;
}

absl::Status LoadTokens(const Options& options, Access& access) {
  if (options.tokens.empty()) return absl::OkStatus();
  SKETCHD_ASSIGN_OR_RETURN(const std::string file, ReadSetting(options.tokens));
  SKETCHD_RETURN_IF_ERROR(Annotate(access.SetTokens(file), options.tokens));
  spdlog::info("loaded the tokens in {}", options.tokens);
  return absl::OkStatus();
}

void ReloadOnHangUp(boost::asio::signal_set& hang_ups, const Options& options,
                    Access& access) {
  hang_ups.async_wait([&](const boost::system::error_code&, int) {
    if (const absl::Status status = LoadTokens(options, access); !status.ok()) {
      spdlog::error("keeping the old tokens: {}", MessageOf(status));
    }
    ReloadOnHangUp(hang_ups, options, access);
  });
}

// The log has every write, so nothing is lost by not finishing.
void ExitSoonRegardless() {
  std::thread([] {
    std::this_thread::sleep_for(std::chrono::seconds(5));
    spdlog::warn(
        "stopping without a last snapshot, which would take too long; the log "
        "has every write");
    std::_Exit(0);
  }).detach();
}

absl::Status CannotListen(std::string_view flag, const Address& address,
                          const absl::Status& cause) {
  return Unavailable(
      "cannot listen on {}:{} ({}); stop whatever is using it, or pick another "
      "HOST:PORT with {}",
      address.host, address.port, MessageOf(cause), flag);
}

// What is set up before recovery, which can be long, so that a mistake shows at
// once.
struct Front {
  boost::asio::io_context events;
  Access access;
  std::optional<Tls> tls;
  std::unique_ptr<Listener> listener;
  std::unique_ptr<Listener> redis_listener;
  std::optional<http::Site> site;
  std::unique_ptr<http::Server> http;
};

absl::StatusOr<std::unique_ptr<Listener>> Bind(Front& front,
                                               std::string_view flag,
                                               const Address& address) {
  auto listener = Listener::Bind(front.events, address.host, address.port);
  if (!listener.ok()) return CannotListen(flag, address, listener.status());
  return listener;
}

absl::Status StartHttp(const Options& options, Front& front) {
  http::Site& site = front.site.emplace(options.site);
  if (!options.http) return absl::OkStatus();
  auto server = http::Server::Start(
      options.http->host, options.http->port, front.tls,
      options.max_connections, std::bind_front(&http::Site::Handle, &site));
  if (!server.ok())
    return CannotListen("--http", *options.http, server.status());
  front.http = *std::move(server);
  spdlog::info("the page is at {}://{}:{}/", front.tls ? "https" : "http",
               options.http->host, front.http->port());
  return absl::OkStatus();
}

// Null if it is off.
absl::StatusOr<std::unique_ptr<redis::Server>> StartRedis(
    const Options& options, Front& front, Service& service, Traffic& traffic) {
  if (!options.redis) return nullptr;
  SKETCHD_ASSIGN_OR_RETURN(auto server,
                           redis::Server::Start(service, traffic, front.tls));
  const absl::Status listening = front.redis_listener->Start(
      options.max_connections, [&server = *server](Listener::Socket socket) {
        server.Adopt(socket.release());
      });
  if (!listening.ok())
    return CannotListen("--redis", *options.redis, listening);
  spdlog::info("speaking Redis's protocol on {}:{}", options.redis->host,
               front.redis_listener->port());
  return server;
}

absl::Status ServeUntilSignal(const Options& options, Front& front,
                              Service& service, const MemoryBudget& budget) {
  boost::asio::signal_set signals(front.events, SIGINT, SIGTERM);
  signals.async_wait(
      [&](const boost::system::error_code&, int) { front.events.stop(); });
  service.publisher().Start(options.publish);
  const auto traffic = std::make_shared<Traffic>(
      std::max<uint64_t>(budget.limit() / 8, 64 << 20), options.max_streams);
  SKETCHD_ASSIGN_OR_RETURN(const auto server,
                           RpcServer::Start(service, {front.tls, traffic}));
  SKETCHD_ASSIGN_OR_RETURN(const auto redis,
                           StartRedis(options, front, service, *traffic));
  const absl::Status listening = front.listener->Start(
      options.max_connections,
      [&](Listener::Socket socket) { server->Adopt(socket.release()); });
  if (!listening.ok())
    return CannotListen("--listen", options.listen, listening);
  front.site->set_service(&service);
  const absl::Cleanup withdraw = [&] { front.site->set_service(nullptr); };
  spdlog::info("listening on {}:{}", options.listen.host,
               front.listener->port());

  front.events.run();
  spdlog::info("stopping");
  ExitSoonRegardless();
  front.listener.reset();
  front.redis_listener.reset();
  return absl::OkStatus();
}

absl::Status RunAlone(const Options& options, Front& front,
                      MemoryBudget& budget) {
  SKETCHD_ASSIGN_OR_RETURN(const auto files,
                           OpenDataDirectory(options.data_dir));
  SKETCHD_RETURN_IF_ERROR(StartHttp(options, front));
  if (!options.restore.empty()) {
    SKETCHD_RETURN_IF_ERROR(
        Annotate(RestoreInto(*files, options.data_dir, options.restore, budget),
                 "cannot restore " + options.restore));
  }
  ServerClock clock;
  DiskReserve disk(*files, Path(options.data_dir) / "reserve",
                   ReserveBytesFor(options.data_dir));
  SKETCHD_ASSIGN_OR_RETURN(
      const auto partition,
      OpenPartition(*files, options.data_dir, budget, clock, disk));
  const std::jthread timekeeper =
      Every(std::chrono::seconds(1), [&] { clock.Compare(SystemTime()); });
  {
    const Housekeeper housekeeper(*partition, budget, clock,
                                  {options.snapshot_every, options.max_log});
    Service service(budget, front.access, clock);
    service.Hold(0, *partition);
    SKETCHD_RETURN_IF_ERROR(ServeUntilSignal(options, front, service, budget));
  }
  return Annotate(partition->Snapshot(),
                  "the log has every write, but the last snapshot failed");
}

absl::Status RunInCluster(const Options& options, Front& front,
                          MemoryBudget& budget) {
  cluster::ClusterOptions settings = *options.cluster;
  if (settings.address.empty()) {
    const bool is_any =
        options.listen.host == "0.0.0.0" || options.listen.host == "[::]";
    settings.address = std::format(
        "{}:{}", is_any ? boost::asio::ip::host_name() : options.listen.host,
        front.listener->port());
  }
  if (front.tls) {
    settings.credentials = {true, front.tls->client_ca.value_or(""),
                            front.tls->certificate, front.tls->key};
    if (!options.peer_ca.empty()) {
      SKETCHD_ASSIGN_OR_RETURN(settings.credentials.ca,
                               ReadSetting(options.peer_ca));
    }
  }
  SKETCHD_RETURN_IF_ERROR(StartHttp(options, front));
  SKETCHD_ASSIGN_OR_RETURN(
      const auto cluster,
      cluster::Cluster::Join(settings, budget, front.access,
                             {options.snapshot_every, options.max_log}));
  return ServeUntilSignal(options, front, cluster->service(), budget);
}

absl::Status RestoreCluster(const Options& options) {
  MemoryBudget budget(options.max_memory, options.memory_ceiling);
  return Annotate(WithMappedFile(options.restore,
                                 [&](std::string_view backup) {
                                   return cluster::Cluster::Restore(
                                       *options.cluster, backup, budget);
                                 }),
                  "cannot restore " + options.restore);
}

absl::Status RunAsAsked(const Options& options) {
  if (options.no_vectors) DisableVectorInstructions();
  if (options.cluster && !options.cluster->nats.ca.empty())
    jetstream::TrustOnlyTheGivenCa();
  if (options.cluster && !options.restore.empty())
    return RestoreCluster(options);

  Front front;
  boost::asio::signal_set hang_ups(front.events, SIGHUP);
  SKETCHD_RETURN_IF_ERROR(LoadTokens(options, front.access));
  ReloadOnHangUp(hang_ups, options, front.access);
  SKETCHD_ASSIGN_OR_RETURN(front.tls, ReadTls(options));
  SKETCHD_ASSIGN_OR_RETURN(front.listener,
                           Bind(front, "--listen", options.listen));
  if (options.redis) {
    SKETCHD_ASSIGN_OR_RETURN(front.redis_listener,
                             Bind(front, "--redis", *options.redis));
  }

  MemoryBudget budget(options.max_memory, options.memory_ceiling);
  return options.cluster ? RunInCluster(options, front, budget)
                         : RunAlone(options, front, budget);
}

}  // namespace
}  // namespace sketchd

int main(int argc, char** argv) {
  const sketchd::Options options = sketchd::ParseOptions(argc, argv);
  spdlog::set_default_logger(spdlog::stderr_color_mt("sketchd"));
  spdlog::set_pattern("%Y-%m-%d %T.%e %^%l%$ %v");
  // Debian builds Abseil with this debugging aid on, and it aborts.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);

  // A limit on file size is then an error, like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
  sketchd::TuneHeap(options.max_memory);

  const absl::Status status = sketchd::RunAsAsked(options);
  if (!status.ok()) spdlog::critical("{}", sketchd::MessageOf(status));
  return status.ok() ? 0 : 1;
}

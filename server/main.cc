// Wires the server together and runs it until a signal.

#include <malloc.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>
#include <csignal>
#include <fstream>
#include <sstream>
#include <utility>

#include "absl/synchronization/mutex.h"
#include "core/base/text.h"
#include "server/api/api.h"
#include "server/housekeeper.h"
#include "server/options.h"
#include "server/rpc/rpc_server.h"
#include "server/storage/local_log.h"
#include "server/storage/local_snapshot_store.h"
#include "server/storage/posix_file_system.h"
#include "server/store/partition.h"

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

absl::Status ServeUntilSignal(const Options& options,
                              boost::asio::io_context& events,
                              const Access& access,
                              const std::optional<Tls>& tls,
                              Partition& partition, MemoryBudget& budget) {
  boost::asio::signal_set signals(events, SIGINT, SIGTERM);
  signals.async_wait([&](const boost::system::error_code&, int) {
    spdlog::info("stopping");
    events.stop();
  });
  Housekeeper housekeeper(events, partition, budget, options.snapshot_every);

  Api api(partition, budget, access);
  SKETCHD_ASSIGN_OR_RETURN(
      const auto server,
      RpcServer::Start(api, fmt::format("{}:{}", options.host, options.port),
                       tls));
  spdlog::info("listening on {}:{}", options.host, server->port());
  events.run();
  return absl::OkStatus();
}

absl::Status Run(const Options& options) {
  // Before recovery, which can be long: a mistake shows at once, and a SIGHUP
  // meanwhile is kept.
  boost::asio::io_context events;
  boost::asio::signal_set hang_ups(events);
  if (!options.tokens.empty()) hang_ups.add(SIGHUP);
  Access access;
  SKETCHD_RETURN_IF_ERROR(LoadTokens(options, access));
  ReloadOnHangUp(hang_ups, options, access);
  SKETCHD_ASSIGN_OR_RETURN(const std::optional<Tls> tls, ReadTls(options));

  SKETCHD_ASSIGN_OR_RETURN(const auto files,
                           OpenDataDirectory(options.data_dir));
  MemoryBudget budget(options.max_memory);
  auto partition = Partition::Open(
      std::make_unique<LocalLog>(*files, options.data_dir),
      std::make_unique<LocalSnapshotStore>(*files, options.data_dir), budget);
  if (absl::IsDataLoss(partition.status())) {
    return DataLoss(
        "{}. Restore {} from a copy, or move it away to start empty",
        MessageOf(partition.status()), options.data_dir);
  }
  SKETCHD_RETURN_IF_ERROR(partition.status());
  spdlog::info("{} holds {} sketches, in {} of {} of memory", options.data_dir,
               (*partition)->size(),
               FormatBytes(static_cast<double>(budget.used())),
               FormatBytes(static_cast<double>(budget.limit())));

  SKETCHD_RETURN_IF_ERROR(
      ServeUntilSignal(options, events, access, tls, **partition, budget));
  return Annotate((*partition)->Snapshot(),
                  "the log has every write, but the last snapshot failed");
}

}  // namespace
}  // namespace sketchd

int main(int argc, char** argv) {
  const sketchd::Options options = sketchd::ParseOptions(argc, argv);
  spdlog::set_default_logger(spdlog::stderr_color_mt("sketchd"));
  spdlog::set_pattern("%Y-%m-%d %T.%e %^%l%$ %v");
  // Debian builds Abseil with this debugging aid on, and it aborts.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);

  // Or the heap gives request buffers back to the system and faults them in
  // again, call after call.
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  mallopt(M_MMAP_THRESHOLD, 16 << 20);

  const absl::Status status = sketchd::Run(options);
  if (!status.ok()) spdlog::critical("{}", sketchd::MessageOf(status));
  return status.ok() ? 0 : 1;
}

#include "tests/support/process.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <format>
#include <fstream>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <thread>
#include <utility>

namespace sketchd {
namespace {

// The child's three streams are the files "in", "out" and "err" in `scratch`.
pid_t Spawn(const std::string& program, std::vector<std::string> arguments,
            std::string_view input, const ScratchDir& scratch) {
  arguments.insert(arguments.begin(), PathOf(program));
  std::vector<char*> argv;
  argv.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);

  const std::string paths[] = {scratch / "in", scratch / "out",
                               scratch / "err"};
  for (const std::string& path : paths)
    WriteFile(path, std::exchange(input, ""));
  const pid_t pid = fork();
  if (pid != 0) return pid;

  // A test that crashes leaves no server behind.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (int stream = 0; stream < 3; ++stream) {
    dup2(open(paths[stream].c_str(), O_RDWR | O_CLOEXEC), stream);
  }
  execv(argv[0], argv.data());
  _exit(127);
}

uint64_t StatusBytes(pid_t pid, std::string_view field) {
  const std::string status =
      ReadFile("/proc/" + std::to_string(pid) + "/status");
  return std::stoull(status.substr(status.find(field) + field.size())) << 10;
}

// The port stays bound, though not listening, until this process ends. So no
// other test or connection takes it before its server is up, or while it is
// down.
int ReservePort() {
  const int holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(address);
  const int shares = 1;
  if (bind(holder, reinterpret_cast<sockaddr*>(&address), size) != 0 ||
      getsockname(holder, reinterpret_cast<sockaddr*>(&address), &size) != 0 ||
      setsockopt(holder, SOL_SOCKET, SO_REUSEADDR, &shares, sizeof(shares)) !=
          0)
    throw std::system_error(errno, std::generic_category(), "no free port");
  return ntohs(address.sin_port);
}

int Wait(pid_t pid) {
  int status = 0;
  waitpid(pid, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace

std::string ReadFile(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return std::move(bytes).str();
}

void WriteFile(const std::filesystem::path& path, std::string_view bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

ScratchDir::ScratchDir(const std::filesystem::path& parent) {
  std::string pattern = parent / "sketchd-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) {
    throw std::runtime_error("cannot create " + pattern);
  }
  path_ = pattern;
}

ScratchDir::~ScratchDir() { std::filesystem::remove_all(path_); }

std::filesystem::path PathOf(const std::string& program) {
  return std::filesystem::path(SKETCHD_BIN_DIR) / program;
}

Exit RunProgram(const std::string& program, std::vector<std::string> arguments,
                std::string_view input, Output output) {
  const ScratchDir scratch;
  if (output == Output::kDiscard)
    std::filesystem::create_symlink("/dev/null", scratch / "out");
  const int code = Wait(Spawn(program, std::move(arguments), input, scratch));
  return {code, ReadFile(scratch / "out"), ReadFile(scratch / "err")};
}

std::filesystem::path UnpackedNats(const std::string& tool) {
  const auto path =
      std::filesystem::path(SKETCHD_TOOLS_DIR) / tool / "usr/sbin/nats-server";
  return exists(path) ? path : "";
}

NatsProcesses::Server::Server(const std::filesystem::path& parent)
    : scratch(parent),
      port(ReservePort()),
      route_port(ReservePort()),
      http_port(ReservePort()) {}

NatsProcesses::NatsProcesses(size_t count, NatsSettings settings)
    : settings_(std::move(settings)) {
  while (servers_.size() < count) servers_.emplace_back(settings_.parent);
  // When its servers start together, NATS 2.10 now and then forms a cluster
  // that leaves one out for good. No stream can then have three replicas.
  for (int tries = 0; tries < 3; ++tries) {
    for (size_t number = 0; number < count; ++number) {
      Kill(number);
      std::filesystem::remove_all(servers_[number].scratch / "data");
    }
    for (size_t number = 0; number < count; ++number) Start(number);
    if (count == 1 || AwaitPeers()) return;
  }
}

bool NatsProcesses::AwaitPeers() const {
  const auto knows_all = [&](const Server& server) {
    // The file has two counts of four bytes, and then eight bytes a peer.
    const auto peers =
        server.scratch / "data/jetstream/$SYS/_js_/_meta_/peers.idx";
    return ReadFile(peers).size() >= 8 + 8 * servers_.size();
  };
  for (int tries = 0; tries < 400; ++tries) {
    if (std::ranges::all_of(servers_, knows_all)) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  return false;
}

NatsProcesses::~NatsProcesses() {
  for (size_t number = 0; number < servers_.size(); ++number) Kill(number);
}

void NatsProcesses::Start(size_t number) {
  Server& server = servers_[number];
  // Debian 12's NATS, which sketchd must refuse, does not know the setting.
  const bool can_sync = settings_.tool != "refused-nats";
  WriteFile(server.scratch / "config",
            std::format("{}\njetstream {{\n{}\n{}\n}}", settings_.config,
                        settings_.jetstream,
                        can_sync ? "sync_interval: always" : ""));
  std::vector<std::string> flags = settings_.flags;
  flags.insert(flags.end(),
               {"--config", server.scratch / "config", "--jetstream",
                "--store_dir", server.scratch / "data", "--addr", "127.0.0.1",
                "--port", std::to_string(server.port), "--name",
                "nats-" + std::to_string(number)});
  if (servers_.size() > 1) {
    flags.insert(flags.end(),
                 {"--cluster_name", "test", "--cluster",
                  "nats://127.0.0.1:" + std::to_string(server.route_port),
                  "--routes", Urls(&Server::route_port), "--http_port",
                  std::to_string(server.http_port)});
  }
  const std::filesystem::path program = UnpackedNats(settings_.tool);
  flags.insert(flags.begin(), program.empty() ? "nats-server" : program);
  server.pid = Spawn("/usr/bin/env", std::move(flags), "", server.scratch);
}

bool NatsProcesses::HasCaughtUp(size_t number) const {
  const std::string url =
      std::format("http://127.0.0.1:{}/healthz", servers_[number].http_port);
  return RunProgram("/usr/bin/env", {"curl", "--fail", "--noproxy", "*",
                                     "--max-time", "5", url})
             .code == 0;
}

void NatsProcesses::Kill(size_t number) {
  if (servers_[number].pid == 0) return;
  kill(servers_[number].pid, SIGKILL);
  Wait(std::exchange(servers_[number].pid, 0));
}

uint64_t NatsProcesses::StoredBytes(size_t number,
                                    std::string_view streams) const {
  uint64_t bytes = 0;
  // Files come and go meanwhile.
  std::error_code ignored;
  using Files = std::filesystem::recursive_directory_iterator;
  for (Files file(servers_[number].scratch / "data/jetstream/$G", ignored);
       file != Files(); file.increment(ignored)) {
    const uint64_t size = file->file_size(ignored);
    if (!ignored && file->path().string().contains(streams)) bytes += size;
  }
  return bytes;
}

std::string NatsProcesses::Urls(int Server::* port) const {
  std::string urls;
  for (const Server& server : servers_)
    urls += ",nats://127.0.0.1:" + std::to_string(server.*port);
  return urls.substr(1);
}

ServerProcess::ServerProcess(std::vector<std::string> flags,
                             const std::filesystem::path& parent)
    : scratch_(parent), flags_(std::move(flags)) {
  address_ = "127.0.0.1:" + std::to_string(ReservePort());
  Start();
}

ServerProcess::~ServerProcess() {
  if (pid_ != 0) Stop(SIGKILL);
}

void ServerProcess::Start() {
  std::vector<std::string> flags = flags_;
  flags.insert(flags.end(), {"--listen", address_, "--http", "127.0.0.1:0"});
  if (std::ranges::count(flags, "--nats") == 0)
    flags.insert(flags.end(), {"--data-dir", data_dir()});
  pid_ = Spawn("sketchd", std::move(flags), "", scratch_);

  constexpr std::string_view kReady = "listening on ";
  while (waitpid(pid_, nullptr, WNOHANG) == 0) {
    const std::string text = log();
    if (const size_t at = text.find(kReady); at != text.npos) {
      std::istringstream(text.substr(at + kReady.size())) >> address_;
      return;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  pid_ = 0;
  throw std::runtime_error("sketchd did not start: " + log());
}

uint64_t ServerProcess::ResidentBytes() const {
  return StatusBytes(pid_, "VmRSS:");
}

uint64_t ServerProcess::TakePeakBytes() const {
  const uint64_t peak = StatusBytes(pid_, "VmHWM:");
  WriteFile("/proc/" + std::to_string(pid_) + "/clear_refs", "5");
  return peak;
}

void Freeze(pid_t child) {
  kill(child, SIGSTOP);
  siginfo_t state;
  waitid(P_PID, child, &state, WSTOPPED | WEXITED | WNOWAIT);
}

int ServerProcess::Stop(int signal) {
  kill(pid_, signal);
  const int code = Wait(std::exchange(pid_, 0));
  // Or a client's retries could hide it.
  if (log().contains("Sanitizer") || log().contains("runtime error:")) {
    std::cerr << log();
    std::abort();
  }
  return code;
}

}  // namespace sketchd

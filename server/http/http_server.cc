#include "server/http/http_server.h"

#include <netinet/tcp.h>

#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <boost/url/authority_view.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/url.hpp>
#include <deque>
#include <format>
#include <list>
#include <thread>

#include "absl/strings/ascii.h"
#include "server/http/json_api.h"
#include "server/net/stream.h"

namespace sketchd::http {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast::http;
using boost::system::error_code;

constexpr uint32_t kMaxHeaderBytes = 16 << 10;
constexpr uint64_t kMaxBodyBytes = 1 << 20;
// The most that is written at once, so that connections take turns. A longer
// response is a large one.
constexpr size_t kStepBytes = 64 << 10;
// For the handshake, for the next request to arrive whole, and for a response
// to be taken.
constexpr std::chrono::seconds kPatience{15};
// For each step of a download.
constexpr std::chrono::seconds kDownloadPatience{120};

// A Stream, under the names that Beast calls.
class BeastStream : public Stream {
 public:
  using executor_type = Listener::Socket::executor_type;
  using Stream::Stream;

  executor_type get_executor() { return socket().get_executor(); }
  void async_read_some(const auto& buffers, auto then) {
    ReadSome(*asio::buffer_sequence_begin(buffers), std::move(then));
  }
  void async_write_some(const auto& buffers, auto then) {
    WriteSome(Buffers(asio::buffer_sequence_begin(buffers),
                      asio::buffer_sequence_end(buffers)),
              std::move(then));
  }
};

Response Refusal(int status, const std::string& why) {
  Response response = ErrorResponse(absl::InvalidArgumentError(why));
  response.status = status;
  return response;
}

// curl and browsers send characters such as [, | and é in a query as they are.
std::optional<boost::urls::url> ParseTarget(std::string_view target) {
  const size_t mark = std::min(target.find('?'), target.size());
  const auto path = boost::urls::parse_origin_form(target.substr(0, mark));
  const auto query = boost::urls::make_pct_string_view(
      target.substr(std::min(mark + 1, target.size())));
  if (!path || !query) return std::nullopt;
  return boost::urls::url(*path).set_encoded_query(*query);
}

std::string HeadOf(const Response& response, size_t length, bool keep_alive) {
  beast::response<beast::empty_body> head(
      static_cast<beast::status>(response.status), 11);
  head.set(beast::field::content_type, response.content_type);
  for (const auto& [name, value] : response.headers) head.set(name, value);
  head.keep_alive(keep_alive);
  head.content_length(length);
  // Beast's own printing uses std::aligned_storage, which C++23 deprecates.
  std::string text = std::format("HTTP/1.1 {} {}\r\n", response.status,
                                 std::string_view(head.reason()));
  for (const auto& field : head) {
    text += std::format("{}: {}\r\n", std::string_view(field.name_string()),
                        std::string_view(field.value()));
  }
  return text + "\r\n";
}

class Connection;

// Connections of one sort, which keep no other sort out. Those that wait for
// their client come in the order that they began to.
struct Room {
  size_t capacity = 0;
  // Whether the one that has waited longest makes way when it is full.
  bool evicts = true;
  std::list<Connection*> members;
};

// What the connections share. Only the server's thread uses it.
struct Shared {
  Handler handler;
  // Those that hold little memory.
  Room light{std::min<size_t>(2'048, Listener::Descriptors() / 4)};
  // Those with a request's body, or with a large response of their own.
  Room heavy{std::min<size_t>(256, Listener::Descriptors() / 8)};
  // Those that are sending large shared bytes.
  Room downloads{std::min<size_t>(4'096, Listener::Descriptors() / 2), false};
};

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Listener::Socket socket, asio::ssl::context* tls, Shared& shared)
      : stream_(std::move(socket), tls),
        timer_(stream_.get_executor()),
        shared_(shared) {}
  ~Connection() { Leave(); }

  void Start() {
    if (!Enter(shared_.light)) return;
    AwaitClient();
    stream_.Handshake([self = shared_from_this()](error_code error, size_t) {
      error ? self->Close() : self->Read();
    });
  }

  void Close() {
    awaits_client_ = false;
    timer_.cancel();
    stream_.Close();
    Leave();
  }

 private:
  // False if it has no place there, or has been closed.
  bool Enter(Room& room) {
    if (room_ == &room) return true;
    if (!stream_.socket().is_open()) return false;
    if (room.members.size() >= room.capacity) {
      const auto idlest =
          std::ranges::find_if(room.members, &Connection::awaits_client_);
      if (!room.evicts || idlest == room.members.end()) return false;
      (*idlest)->Close();
    }
    Leave();
    room_ = &room;
    place_ = room.members.insert(room.members.end(), this);
    return true;
  }

  void Leave() {
    if (room_ != nullptr) std::exchange(room_, nullptr)->members.erase(place_);
  }

  void AwaitClient() {
    if (room_ == nullptr) return;
    awaits_client_ = true;
    room_->members.splice(room_->members.end(), room_->members, place_);
    timer_.expires_after(room_ == &shared_.downloads ? kDownloadPatience
                                                     : kPatience);
    timer_.async_wait([self = shared_from_this()](error_code cancelled) {
      if (!cancelled) self->Close();
    });
  }

  void Read() {
    if (!Enter(shared_.light)) return Close();
    AwaitClient();
    parser_.emplace();
    parser_->header_limit(kMaxHeaderBytes);
    parser_->body_limit(kMaxBodyBytes);
    beast::async_read_header(
        stream_, buffer_, *parser_,
        [self = shared_from_this()](error_code error, size_t) {
          self->ReadBody(error);
        });
  }

  void ReadBody(error_code error) {
    if (error || parser_->is_done()) return OnRead(error);
    if (!Enter(shared_.heavy)) return Close();
    beast::async_read(stream_, buffer_, *parser_,
                      [self = shared_from_this()](error_code error, size_t) {
                        self->OnRead(error);
                      });
  }

  void OnRead(error_code error) {
    keep_alive_ = !error && parser_->keep_alive();
    if (error == beast::error::header_limit)
      return Write(Refusal(431, "the headers are over 16 KiB"));
    if (error == beast::error::body_limit)
      return Write(Refusal(413, "the body is over 1 MiB"));
    if (error == beast::error::end_of_stream || !stream_.socket().is_open())
      return Close();
    if (error)
      return Write(
          Refusal(400, "this is not an HTTP request: " + error.message()));
    std::optional<Request> request = Translate(parser_->get());
    if (!request)
      return Write(Refusal(
          400,
          "the address is not valid; percent-encode its special characters"));

    awaits_client_ = false;
    timer_.cancel();
    // The reply's copy of the connection must end on this thread.
    shared_.handler(
        *std::move(request),
        [self = shared_from_this(),
         executor = asio::prefer(stream_.get_executor(),
                                 asio::execution::outstanding_work.tracked)](
            Response response) mutable {
          asio::post(executor, [self = std::move(self),
                                response = std::move(response)]() mutable {
            self->Write(std::move(response));
          });
        });
  }

  std::optional<Request> Translate(
      beast::request<beast::string_body>& message) {
    std::optional<boost::urls::url> target = ParseTarget(message.target());
    if (!target) return std::nullopt;
    Request request{.method = message.method_string(),
                    .path = target->path(),
                    .authorization = message[beast::field::authorization],
                    .accept = message[beast::field::accept],
                    .body = std::move(message.body())};
    const boost::urls::encoding_opts form(/*space_as_plus_=*/true);
    for (const auto& parameter : target->encoded_params())
      request.parameters.emplace_back(parameter.key.decode(form),
                                      parameter.value.decode(form));
    if (const auto authority =
            boost::urls::parse_authority(message[beast::field::host]))
      request.host = absl::AsciiStrToLower(authority->host_address());
    error_code error;
    const asio::ip::address address =
        asio::ip::make_address(request.host, error);
    request.host_is_our_address =
        !error && (address.is_loopback() || address == LocalAddress());
    return request;
  }

  asio::ip::address LocalAddress() {
    error_code ignored;
    const asio::ip::address local =
        stream_.socket().local_endpoint(ignored).address();
    if (!local.is_v6() || !local.to_v6().is_v4_mapped()) return local;
    return asio::ip::make_address_v4(asio::ip::v4_mapped, local.to_v6());
  }

  void Write(Response response) {
    size_t length = response.body.size();
    for (const auto& piece : response.shared) length += piece->size();
    if (response.body.size() > kStepBytes) {
      if (!Enter(shared_.heavy)) return Close();
    } else if (length - response.body.size() > kStepBytes && !StartDownload()) {
      return Write(ErrorResponse(
          Unavailable("too many downloads are under way; try again")));
    }

    const auto start =
        std::make_shared<std::string>(HeadOf(response, length, keep_alive_));
    unsent_ = {start};
    if (parser_->get().method() != beast::verb::head) {
      *start += response.body;
      unsent_.append_range(response.shared);
    }
    AwaitClient();
    WriteStep();
  }

  bool StartDownload() {
    if (!Enter(shared_.downloads)) return false;
    // Otherwise the kernel takes megabytes for each, and says nothing of a slow
    // client's progress until most of that is gone.
    const int most_unsent = kStepBytes;
    setsockopt(stream_.socket().native_handle(), IPPROTO_TCP, TCP_NOTSENT_LOWAT,
               &most_unsent, sizeof(most_unsent));
    return true;
  }

  void WriteStep() {
    Stream::Buffers buffers;
    size_t bytes = 0;
    for (const auto& piece : unsent_) {
      buffers.push_back(
          asio::buffer(asio::buffer(*piece) + (buffers.empty() ? sent_ : 0),
                       kStepBytes - bytes));
      bytes += buffers.back().size();
    }
    stream_.WriteSome(
        buffers, [self = shared_from_this()](error_code error, size_t written) {
          error ? self->Close() : self->OnWritten(written);
        });
  }

  void OnWritten(size_t bytes) {
    for (sent_ += bytes; !unsent_.empty() && sent_ >= unsent_.front()->size();
         unsent_.pop_front())
      sent_ -= unsent_.front()->size();
    if (room_ == &shared_.downloads) AwaitClient();
    if (!unsent_.empty()) return WriteStep();
    keep_alive_ ? Read() : Drain();
  }

  // Closing with bytes unread would reset the connection, and take the response
  // with it.
  void Drain() {
    error_code ignored;
    stream_.socket().shutdown(Listener::Socket::shutdown_send, ignored);
    buffer_.clear();
    stream_.socket().async_read_some(
        buffer_.prepare(kMaxHeaderBytes),
        [self = shared_from_this()](error_code error, size_t) {
          error ? self->Close() : self->Drain();
        });
  }

  BeastStream stream_;
  asio::steady_timer timer_;
  Shared& shared_;
  const Listener::Exemption exemption_;
  Room* room_ = nullptr;
  std::list<Connection*>::iterator place_;
  bool awaits_client_ = false;
  bool keep_alive_ = false;
  boost::beast::flat_buffer buffer_;
  std::optional<beast::request_parser<beast::string_body>> parser_;
  std::deque<std::shared_ptr<const std::string>> unsent_;
  size_t sent_ = 0;  // Of the first of those.
};

class BeastServer final : public Server {
 public:
  explicit BeastServer(Handler handler) : shared_{std::move(handler)} {}

  absl::Status Listen(const std::string& host, int port,
                      const std::optional<Tls>& tls,
                      size_t process_connections) {
    if (tls) {
      SKETCHD_ASSIGN_OR_RETURN(tls_, ContextFor(*tls));
    }
    SKETCHD_ASSIGN_OR_RETURN(listener_, Listener::Bind(events_, host, port));
    port_ = listener_->port();
    // So that health checks pass when gRPC has its fill.
    constexpr size_t kSpareDescriptors = 512;
    SKETCHD_RETURN_IF_ERROR(listener_->Start(
        process_connections + kSpareDescriptors,
        [this](Listener::Socket socket) {
          std::make_shared<Connection>(std::move(socket), tls_.get(), shared_)
              ->Start();
        }));
    thread_ = std::jthread([this] { events_.run(); });
    return absl::OkStatus();
  }

  ~BeastServer() override {
    asio::post(events_, [this] {
      listener_->Stop();
      for (Room* room : {&shared_.light, &shared_.heavy, &shared_.downloads}) {
        while (!room->members.empty()) room->members.front()->Close();
      }
    });
  }

  int port() const override { return port_; }

 private:
  Shared shared_;
  std::shared_ptr<asio::ssl::context> tls_;
  asio::io_context events_;
  std::unique_ptr<Listener> listener_;
  int port_ = 0;
  std::jthread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(
    const std::string& host, int port, const std::optional<Tls>& tls,
    size_t process_connections, Handler handler) {
  auto server = std::make_unique<BeastServer>(std::move(handler));
  SKETCHD_RETURN_IF_ERROR(server->Listen(host, port, tls, process_connections));
  return server;
}

}  // namespace sketchd::http

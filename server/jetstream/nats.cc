#include "server/jetstream/nats.h"

#include <nats/nats.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "absl/strings/str_split.h"

namespace sketchd::jetstream {
namespace {

constexpr int64_t kWaitMillis = 2'000;
constexpr int64_t kNanosPerSecond = 1'000'000'000;

// Call it on the thread that got `status`.
absl::Status StatusOf(natsStatus status, jsErrCode code = {}) {
  if (status == NATS_OK) return absl::OkStatus();
  natsStatus last = NATS_OK;
  const char* detail = nats_GetLastError(&last);
  std::string_view text = last == status && detail != nullptr ? detail : "";
  // It starts with a place in the library's source, and may have no more.
  if (text.starts_with('('))
    text.remove_prefix(std::min(text.size(), text.find("): ") + 3));
  if (text.empty()) text = natsStatus_GetText(status);
  const std::string message = fmt::format("NATS: {}", text);
  if (code == JSStreamWrongLastSequenceErr) return absl::AbortedError(message);
  if (code == JSNoMessageFoundErr) return absl::NotFoundError(message);
  if (code == JSStreamStoreFailedErr || code == JSAccountResourcesExceededErr ||
      code == JSInsufficientResourcesErr)
    return absl::ResourceExhaustedError(message);
  if (status == NATS_CONNECTION_AUTH_FAILED || status == NATS_SSL_ERROR ||
      status == NATS_SECURE_CONNECTION_REQUIRED ||
      status == NATS_SECURE_CONNECTION_WANTED || status == NATS_INVALID_ARG ||
      code == JSStreamReplicasNotSupportedErr || code == JSNotEnabledErr ||
      code == JSNotEnabledForAccountErr) {
    return absl::FailedPreconditionError(message);
  }
  return absl::UnavailableError(message);
}

// For a call that fills in its first argument, and an error code as its last.
template <class T, class... Parameters>
absl::StatusOr<std::shared_ptr<T>> Ask(natsStatus (*call)(T**, Parameters...),
                                       void (*destroy)(T*), auto... arguments) {
  T* made = nullptr;
  jsErrCode code{};
  const natsStatus status = call(&made, arguments..., &code);
  SKETCHD_RETURN_IF_ERROR(StatusOf(status, code));
  return std::shared_ptr<T>(made, destroy);
}

Message MessageFrom(std::shared_ptr<natsMsg> message, uint64_t sequence) {
  return {sequence,
          {natsMsg_GetData(message.get()),
           static_cast<size_t>(natsMsg_GetDataLength(message.get()))},
          std::move(message)};
}

absl::StatusOr<Message> StoredMessage(
    const absl::StatusOr<std::shared_ptr<natsMsg>>& message) {
  SKETCHD_RETURN_IF_ERROR(message.status());
  return MessageFrom(*message, natsMsg_GetSequence(message->get()));
}

absl::Status SetSecurity(const NatsOptions& options, natsOptions* settings) {
  if (!options.credentials.empty())
    SKETCHD_RETURN_IF_ERROR(StatusOf(natsOptions_SetUserCredentialsFromFiles(
        settings, options.credentials.c_str(), nullptr)));
  if (!options.ca.empty())
    SKETCHD_RETURN_IF_ERROR(StatusOf(
        natsOptions_LoadCATrustedCertificates(settings, options.ca.c_str())));
  if (!options.certificate.empty())
    SKETCHD_RETURN_IF_ERROR(StatusOf(natsOptions_LoadCertificatesChain(
        settings, options.certificate.c_str(), options.key.c_str())));
  const bool secure = !options.ca.empty() || options.urls.starts_with("tls:");
  return secure ? StatusOf(natsOptions_SetSecure(settings, true))
                : absl::OkStatus();
}

}  // namespace

Subscription::Subscription(natsSubscription* subscription)
    : subscription_(subscription, natsSubscription_Destroy) {}

absl::StatusOr<std::optional<Message>> Subscription::Next(Duration patience) {
  natsMsg* message = nullptr;
  const natsStatus status = natsSubscription_NextMsg(
      &message, subscription_.get(), std::max<int64_t>(1, patience.count()));
  if (status == NATS_TIMEOUT) return std::nullopt;
  SKETCHD_RETURN_IF_ERROR(StatusOf(status));
  jsMsgMetaData* facts = nullptr;
  const uint64_t sequence = natsMsg_GetMetaData(&facts, message) == NATS_OK
                                ? facts->Sequence.Stream
                                : 0;
  jsMsgMetaData_Destroy(facts);
  return MessageFrom({message, natsMsg_Destroy}, sequence);
}

absl::StatusOr<Nats> Nats::Connect(const NatsOptions& options) {
  natsOptions* settings = nullptr;
  SKETCHD_RETURN_IF_ERROR(StatusOf(natsOptions_Create(&settings)));
  const std::shared_ptr<natsOptions> owner(settings, natsOptions_Destroy);
  const std::vector<std::string> urls = absl::StrSplit(options.urls, ',');
  std::vector<const char*> pointers(urls.size());
  std::ranges::transform(urls, pointers.begin(), &std::string::c_str);
  SKETCHD_RETURN_IF_ERROR(StatusOf(natsOptions_SetServers(
      settings, pointers.data(), static_cast<int>(pointers.size()))));
  SKETCHD_RETURN_IF_ERROR(SetSecurity(options, settings));
  natsOptions_SetName(settings, "sketchd");
  natsOptions_SetSendAsap(settings, true);
  natsOptions_SetIOBufSize(settings, 256 << 10);
  // A server that has stopped answering is left within a few seconds.
  natsOptions_SetPingInterval(settings, 1'000);
  natsOptions_SetWriteDeadline(settings, kWaitMillis);
  natsOptions_SetMaxReconnect(settings, -1);
  natsOptions_SetReconnectWait(settings, 200);
  natsOptions_SetErrorHandler(
      settings,
      [](natsConnection*, natsSubscription*, natsStatus status, void*) {
        spdlog::debug("NATS: {}", natsStatus_GetText(status));
      },
      nullptr);

  Nats nats;
  natsConnection* connection = nullptr;
  const natsStatus connected = natsConnection_Connect(&connection, settings);
  // The library reads them only now, and gives that failure no code of its own.
  if (connected == NATS_ERR && !options.credentials.empty()) {
    return FailedPrecondition(
        "cannot log in with {:?}, which must be a NATS credentials file with "
        "Unix line ends ({})",
        options.credentials, MessageOf(StatusOf(connected)));
  }
  SKETCHD_RETURN_IF_ERROR(StatusOf(connected));
  nats.connection_.reset(connection, natsConnection_Destroy);
  if (natsConnection_GetMaxPayload(connection) < 1 << 20)
    return FailedPrecondition("NATS needs a max_payload of at least 1MB");
  jsOptions jetstream;
  jsOptions_Init(&jetstream);
  jetstream.Wait = kWaitMillis;
  jsCtx* context = nullptr;
  SKETCHD_RETURN_IF_ERROR(
      StatusOf(natsConnection_JetStream(&context, connection, &jetstream)));
  nats.context_.reset(context, jsCtx_Destroy);
  return nats;
}

absl::Status Nats::Publish(const std::string& subject,
                           std::string_view bytes) const {
  return StatusOf(natsConnection_Publish(connection_.get(), subject.c_str(),
                                         bytes.data(),
                                         static_cast<int>(bytes.size())));
}

absl::StatusOr<Subscription> Nats::Subscribe(const std::string& subject) const {
  natsSubscription* subscription = nullptr;
  SKETCHD_RETURN_IF_ERROR(StatusOf(natsConnection_SubscribeSync(
      &subscription, connection_.get(), subject.c_str())));
  return Subscription(subscription);
}

absl::Status Nats::EnsureStream(const Stream& stream,
                                const std::string& description,
                                int replicas) const {
  jsStreamInfo* found = nullptr;
  jsErrCode code{};
  natsStatus status = js_GetStreamInfo(&found, context_.get(),
                                       stream.name.c_str(), nullptr, &code);
  if (code == JSStreamNotFoundErr) {
    const char* subject = stream.subject.c_str();
    jsStreamConfig config;
    jsStreamConfig_Init(&config);
    config.Name = stream.name.c_str();
    config.Description = description.c_str();
    config.Subjects = &subject;
    config.SubjectsLen = 1;
    config.Replicas = replicas;
    config.Discard = js_DiscardNew;
    status = js_AddStream(&found, context_.get(), &config, nullptr, &code);
  }
  SKETCHD_RETURN_IF_ERROR(StatusOf(status, code));
  const std::shared_ptr<jsStreamInfo> owner(found, jsStreamInfo_Destroy);
  const jsStreamConfig& config = *found->Config;
  if (const std::string has = config.Description ? config.Description : "";
      has != description)
    return FailedPrecondition("the stream {} is for {:?}, not {:?}",
                              stream.name, has, description);
  if (config.Retention == js_LimitsPolicy && config.Discard == js_DiscardNew &&
      config.MaxAge == 0 && config.MaxMsgsPerSubject <= 0 &&
      config.Storage == js_FileStorage) {
    return absl::OkStatus();
  }
  return FailedPrecondition(
      "the stream {} could drop messages; it needs file storage, limits "
      "retention, discard new, and no limit by age or subject",
      stream.name);
}

absl::StatusOr<uint64_t> Nats::Store(const std::string& subject,
                                     std::string_view bytes,
                                     std::optional<uint64_t> follows) const {
  // Or it would be kept, and sent long after its caller had given up.
  if (natsConnection_Status(connection_.get()) != NATS_CONN_STATUS_CONNECTED)
    return Unavailable("NATS: not connected");
  jsPubOptions options;
  jsPubOptions_Init(&options);
  options.ExpectLastSubjectSeq = follows.value_or(0);
  options.ExpectNoMessage = follows == 0U;
  SKETCHD_ASSIGN_OR_RETURN(
      const auto stored,
      Ask(js_Publish, jsPubAck_Destroy, context_.get(), subject.c_str(),
          bytes.data(), static_cast<int>(bytes.size()), &options));
  return stored->Sequence;
}

absl::StatusOr<Message> Nats::Get(const Stream& stream,
                                  uint64_t sequence) const {
  return StoredMessage(Ask(js_GetMsg, natsMsg_Destroy, context_.get(),
                           stream.name.c_str(), sequence, nullptr));
}

absl::StatusOr<Message> Nats::GetLast(const Stream& stream,
                                      const std::string& subject) const {
  return StoredMessage(Ask(js_GetLastMsg, natsMsg_Destroy, context_.get(),
                           stream.name.c_str(), subject.c_str(), nullptr));
}

absl::StatusOr<Subscription> Nats::Consume(const Stream& stream,
                                           uint64_t first) const {
  jsSubOptions options;
  jsSubOptions_Init(&options);
  options.Stream = stream.name.c_str();
  jsConsumerConfig& config = options.Config;
  config.DeliverPolicy = js_DeliverByStartSequence;
  config.OptStartSeq = first;
  config.AckPolicy = js_AckNone;
  config.FlowControl = true;
  config.Heartbeat = kNanosPerSecond;
  config.Replicas = 1;
  config.MemoryStorage = true;
  natsSubscription* subscription = nullptr;
  jsErrCode code{};
  const natsStatus status =
      js_SubscribeSync(&subscription, context_.get(), stream.subject.c_str(),
                       nullptr, &options, &code);
  SKETCHD_RETURN_IF_ERROR(StatusOf(status, code));
  natsSubscription_SetPendingLimits(subscription, -1, 64 << 20);
  return Subscription(subscription);
}

absl::StatusOr<Nats::Extent> Nats::ExtentOf(const Stream& stream) const {
  jsOptions options;
  jsOptions_Init(&options);
  options.Stream.Info.SubjectsFilter = stream.subject.c_str();
  SKETCHD_ASSIGN_OR_RETURN(const auto info,
                           Ask(js_GetStreamInfo, jsStreamInfo_Destroy,
                               context_.get(), stream.name.c_str(), &options));
  // Without a leader, a replica that may be behind answers.
  if (info->Config->Replicas > 1 &&
      (info->Cluster == nullptr || info->Cluster->Leader == nullptr))
    return Unavailable("NATS: the stream {} has no leader", stream.name);
  Extent extent{info->State.FirstSeq, info->State.LastSeq};
  for (int i = 0;
       info->State.Subjects != nullptr && i < info->State.Subjects->Count; ++i)
    extent.subjects.emplace_back(info->State.Subjects->List[i].Subject);
  return extent;
}

absl::Status Nats::Purge(const Stream& stream, const std::string& subject,
                         std::optional<uint64_t> first_kept) const {
  // To NATS, 0 and 1 would mean all.
  if (first_kept && *first_kept <= 1) return absl::OkStatus();
  jsOptions options;
  jsOptions_Init(&options);
  if (subject != stream.subject) options.Stream.Purge.Subject = subject.c_str();
  options.Stream.Purge.Sequence = first_kept.value_or(0);
  jsErrCode code{};
  const natsStatus status =
      js_PurgeStream(context_.get(), stream.name.c_str(), &options, &code);
  return StatusOf(status, code);
}

}  // namespace sketchd::jetstream

// What a plain gRPC client sees, without our library.

#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/support/sync_stream.h>
#include <sys/resource.h>

#include <format>
#include <latch>
#include <list>
#include <thread>

#include "proto/wire/grpc_bytes.h"
#include "sketchd/v1/sketch_service.grpc.pb.h"
#include "tests/e2e/fixture.h"

namespace sketchd {
namespace {

using testing::HasSubstr;

class Grpc : public WithServer {
 protected:
  explicit Grpc(std::vector<std::string> flags = {})
      : WithServer(std::move(flags)) {}

  static grpc::ChannelArguments Direct() {
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    // Or the client itself would take in what a test does not read.
    arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
    return arguments;
  }

  // Sends one message to any method, as bytes, and reads the first reply.
  absl::StatusOr<std::string> CallRaw(const char* method,
                                      const std::string& bytes) {
    using grpc::ByteBuffer;
    using grpc::internal::RpcMethod;
    grpc::ClientContext context;
    const std::unique_ptr<grpc::ClientReaderWriter<ByteBuffer, ByteBuffer>>
        stream(
            grpc::internal::ClientReaderWriterFactory<ByteBuffer, ByteBuffer>::
                Create(channel_.get(),
                       RpcMethod(method, RpcMethod::BIDI_STREAMING), &context));
    grpc::Slice slice(bytes);
    stream->WriteLast(ByteBuffer(&slice, 1), {});
    ByteBuffer reply;
    if (stream->Read(&reply)) reply.DumpToSingleSlice(&slice);
    const grpc::Status status = stream->Finish();
    SKETCHD_RETURN_IF_ERROR(absl::Status(static_cast<Code>(status.error_code()),
                                         status.error_message()));
    return std::string(slice.begin(), slice.end());
  }

  std::shared_ptr<grpc::Channel> channel_ = grpc::CreateCustomChannel(
      server_.address(), grpc::InsecureChannelCredentials(), Direct());
  v1::SketchService::Stub stub_{channel_};
  grpc::ClientContext context_;
};

TEST_F(Grpc, ServesHealthAndReflection) {
  EXPECT_EQ(CallRaw("/grpc.health.v1.Health/Check", "").value(),
            "\x08\x01");  // SERVING
  const std::string list_services = "\x3a\x01*";
  EXPECT_THAT(
      CallRaw("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
              list_services)
          .value(),
      testing::AllOf(HasSubstr("sketchd.v1.SketchService"),
                     HasSubstr("sketchd.v1.AdminService")));
  EXPECT_THAT(
      CallRaw("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
              "\x22\x15grpc.health.v1.Health")
          .value(),
      HasSubstr("HealthCheckRequest"));
}

TEST(Statuses, AResetCallIsNoRefusal) {
  EXPECT_TRUE(Fails(wire::FromGrpc({grpc::RESOURCE_EXHAUSTED,
                                    "Received RST_STREAM with error code 11"}),
                    Code::kUnavailable));
  EXPECT_TRUE(
      Fails(wire::FromGrpc({grpc::RESOURCE_EXHAUSTED, "the filter is full"}),
            Code::kResourceExhausted));
}

TEST_F(Grpc, AMessageThatDoesNotParseGetsAClearError) {
  for (const char* method : {"Get", "Export", "BatchStream"}) {
    const std::string path = std::string("/sketchd.v1.SketchService/") + method;
    EXPECT_TRUE(Fails(CallRaw(path.c_str(), "\x0a\x01\xff"),
                      Code::kInvalidArgument, "UTF-8"))
        << method;
  }
}

TEST_F(Grpc, ALongListIsTheSameItemsAndMustBeUtf8) {
  const auto counts = client_.Create<client::CountMin>("c", {}).value();
  auto add = Proto<v1::AddRequest>("name: 'c' items { texts: ['', 'é', 'é'] }");
  for (int i = 0; i < 500; ++i) add.mutable_items()->add_texts("filler");
  std::string bytes = add.SerializeAsString();
  ASSERT_OK(CallRaw("/sketchd.v1.SketchService/Add", bytes));
  EXPECT_THAT(counts.CountMany({"", "é", "filler"})->estimates,
              testing::ElementsAre(1, 2, 500));
  // Two items that are valid only when joined.
  bytes.replace(bytes.find("é"), 6, "a\xc3\x0a\x02\xa9z");
  EXPECT_TRUE(Fails(CallRaw("/sketchd.v1.SketchService/Add", bytes),
                    Code::kInvalidArgument, "UTF-8"));
}

TEST_F(Grpc, AStreamAnswersInOrderWithoutWaitingBetweenRequests) {
  const auto stream = stub_.BatchStream(&context_);
  stream->Write(Proto<v1::BatchRequest>(
      "operations { create { name: 'c' spec { countmin {} } } }"));
  const auto add = Proto<v1::BatchRequest>(
      "operations { add { name: 'c' items { texts: 'x' } } }");
  const auto ask = Proto<v1::BatchRequest>(
      "operations { query { names: 'c' count { texts: 'x' } } }");
  for (int i = 0; i < 100; ++i) {
    for (const auto& request : {add, add, v1::BatchRequest(), ask})
      stream->Write(request);
  }
  stream->WritesDone();

  uint64_t replies = 0;
  for (v1::BatchResponse response; stream->Read(&response); ++replies) {
    if (replies == 0 || replies % 4 != 0) continue;
    EXPECT_EQ(response.results(0).query().count().estimates(0), replies / 2);
  }
  EXPECT_EQ(replies, 401U);
  EXPECT_TRUE(stream->Finish().ok());
}

TEST_F(Grpc, ABatchOnAStreamSeesTheNamesThatThoseBeforeItChanged) {
  const auto stream = stub_.BatchStream(&context_);
  // An add that was admitted for the old sketch would not fit the new one.
  for (int k = 1; k <= 50; ++k) {
    stream->Write(Proto<v1::BatchRequest>(std::format(
        "operations {{ create {{ name: 'new' spec {{ topk {{ k: {} }} }} }} }} "
        "operations {{ rename {{ name: 'new' new_name: 't' replace: true }} }}",
        k)));
    stream->Write(Proto<v1::BatchRequest>(
        "operations { add { name: 't' items { texts: 'x' } } }"));
  }
  stream->WritesDone();
  int replies = 0;
  for (v1::BatchResponse response; stream->Read(&response); ++replies)
    ASSERT_THAT(response.ShortDebugString(),
                testing::Not(HasSubstr("failure")));
  EXPECT_EQ(replies, 100);
}

TEST_F(Grpc, TaggedBatchesAreAnsweredWithTheirTags) {
  ASSERT_OK(client_.Create("h", HllSpec()));
  const auto stream = stub_.BatchStream(&context_);
  stream->Write(
      Proto<v1::BatchRequest>("tag: 7 operations { add { name: 'h' } }"));
  stream->Write(
      Proto<v1::BatchRequest>("tag: 8 operations { get { name: 'h' } }"));
  stream->WritesDone();
  std::map<uint64_t, bool> is_add;
  for (v1::BatchResponse response; stream->Read(&response);) {
    is_add[response.tag()] = response.results(0).has_add();
  }
  EXPECT_THAT(is_add,
              testing::ElementsAre(std::pair(7, true), std::pair(8, false)));
  EXPECT_TRUE(stream->Finish().ok());
}

TEST_F(Grpc, AnImportWithoutItsCommitChangesNothing) {
  ASSERT_OK(client_.Create("h", HllSpec()));
  v1::ImportRequest request;
  request.set_chunk(client_.Export("h").value());
  v1::ImportResponse response;
  const auto stream = stub_.Import(&context_, &response);
  stream->Write(request);
  stream->WritesDone();
  EXPECT_THAT(stream->Finish().error_message(), HasSubstr("without a commit"));
  EXPECT_EQ(client_.List()->size(), 1U);
}

TEST_F(Grpc, ABatchThatIsRefusedWholeDoesNotEndItsStream) {
  const auto stream = stub_.BatchStream(&context_);
  const std::string add = "operations { add { name: 'h' create { hll {} } } }";
  for (const std::string& text : {add, add + "request_id { client: 'x' }", add})
    stream->Write(Proto<v1::BatchRequest>(text));
  for (const bool is_refused : {false, true, false}) {
    v1::BatchResponse response;
    ASSERT_TRUE(stream->Read(&response));
    EXPECT_EQ(response.results(0).failure().message().contains("sequence"),
              is_refused);
  }
  context_.TryCancel();
}

TEST_F(Grpc, AnOpenStreamDoesNotKeepTheServerUp) {
  const auto stream = stub_.BatchStream(&context_);
  v1::BatchResponse response;
  ASSERT_TRUE(stream->Write({}) && stream->Read(&response));
  EXPECT_EQ(server_.Stop(SIGTERM), 0);
  EXPECT_FALSE(stream->Finish().ok());
}

TEST_F(Grpc, ACancelledImportLeavesNothingBehind) {
  const auto memory = [&] {
    return client_.Call<v1::GetStatusResponse>(v1::GetStatusRequest())
        ->memory_bytes();
  };
  v1::ImportRequest request;
  request.set_chunk(std::string(1 << 20, 'x'));
  v1::ImportResponse response;
  const auto stream = stub_.Import(&context_, &response);
  ASSERT_TRUE(stream->Write(request));
  EXPECT_TRUE(Eventually([&] { return memory() >= 1 << 20; }));
  context_.TryCancel();
  EXPECT_TRUE(Eventually([&] { return memory() == 0; }));

  // One that is closed in good order has no commit either.
  grpc::ClientContext context;
  const auto closed = stub_.Import(&context, &response);
  ASSERT_TRUE(closed->Write(request) && closed->WritesDone());
  EXPECT_THAT(closed->Finish().error_message(), HasSubstr("without a commit"));
  EXPECT_TRUE(Eventually([&] { return memory() == 0; }));
}

TEST_F(Grpc, AFullDiskLeavesTheServerHealthy) {
  const rlimit limit{100, 100};
  ASSERT_EQ(prlimit(server_.pid(), RLIMIT_FSIZE, &limit, nullptr), 0);
  EXPECT_TRUE(Fails(client_.Create("h", HllSpec()), Code::kResourceExhausted));
  EXPECT_EQ(CallRaw("/grpc.health.v1.Health/Check", "").value(), "\x08\x01");
}

TEST_F(Grpc, OverLongMessagesBatchesAndMergesAreRefused) {
  EXPECT_TRUE(Fails(
      CallRaw("/sketchd.v1.SketchService/Add", std::string(17 << 20, 'x')),
      Code::kResourceExhausted, "larger than max"));
  v1::BatchRequest batch;
  for (int i = 0; i <= 10'000; ++i) batch.add_operations();
  EXPECT_TRUE(Fails(client_.Call<v1::BatchResponse>(batch),
                    Code::kInvalidArgument, "limit is 10,000"));
  EXPECT_TRUE(Fails(client_.Merge("a", std::vector<std::string>(10'001, "b")),
                    Code::kInvalidArgument, "at most 10,000"));
}

class Limits : public Grpc {
 protected:
  Limits()
      : Grpc({"--max-memory", "80M", "--max-streams", "4", "--max-connections",
              "8"}) {}

  // A query with an answer of a megabyte.
  v1::BatchRequest AskALot() {
    std::vector<std::string> items;
    items.reserve(1'000);
    for (int i = 0; i < 1'000; ++i) items.push_back(std::format("{:1000}", i));
    EXPECT_OK(
        client_.Create<client::TopK>("top", {.k = 1'000})->AddMany(items));
    return Proto<v1::BatchRequest>(
        "operations { query { names: 'top' top {} } }");
  }
};

TEST_F(Limits, StreamsPastTheLimitAreRefusedUntilOneEnds) {
  std::list<grpc::ClientContext> contexts;
  std::vector<std::unique_ptr<
      grpc::ClientReaderWriter<v1::BatchRequest, v1::BatchResponse>>>
      streams;
  const auto open = [&] {
    v1::BatchResponse response;
    streams.push_back(stub_.BatchStream(&contexts.emplace_back()));
    return streams.back()->Write({}) && streams.back()->Read(&response);
  };
  for (int i = 0; i < 4; ++i) ASSERT_TRUE(open());
  ASSERT_FALSE(open());
  EXPECT_THAT(streams.back()->Finish().error_message(),
              HasSubstr("--max-streams"));
  EXPECT_OK(client_.List());
  contexts.front().TryCancel();
  while (!open()) std::this_thread::yield();
}

TEST_F(Limits, ConnectionsPastTheLimitAreClosedAndTheRestGoOn) {
  ASSERT_OK(client_.Create("h", HllSpec()));
  std::list<client::Client> others;
  while (others.emplace_back(server_.address()).CheckReachable().ok())
    ASSERT_LE(others.size(), 10U);
  EXPECT_GE(others.size(), 6U);
  EXPECT_THAT(server_.log(), HasSubstr("--max-connections"));
  EXPECT_OK(client_.Call<v1::SnapshotResponse>(v1::SnapshotRequest()));
  others.clear();
  EXPECT_OK(client::Client(server_.address()).Get("h"));
}

// Its requests are counted by the adds among them.
TEST_F(Limits, AClientThatNeverReadsIsSlowedAndNotBuffered) {
  const v1::BatchRequest question = AskALot();
  v1::BatchRequest request = question;
  *request.add_operations() =
      Proto<v1::Operation>("add { name: 'asked' items { texts: '' } }");
  for (const uint64_t tag : {0, 1}) {
    SCOPED_TRACE(tag);
    request.set_tag(tag);
    ASSERT_OK(client_.Create("asked", HllSpec()));
    grpc::ClientContext context;
    const auto stream = stub_.BatchStream(&context);
    const auto served = [&] { return client_.Get("asked")->items_added(); };
    // All at once, so that they are read before their answers show their size.
    for (int i = 0; i < 200; ++i) ASSERT_TRUE(stream->Write(request));
    ASSERT_TRUE(Eventually([&] { return served() > 20; }));
    // A client that does read gets as many answers meanwhile, so the server has
    // had the time.
    for (int i = 0; i < 200; ++i)
      ASSERT_OK(client_.Call<v1::BatchResponse>(question));
    EXPECT_LT(served(), 80U);
    stream->WritesDone();
    int answers = 0;
    for (v1::BatchResponse response; stream->Read(&response);) ++answers;
    EXPECT_EQ(answers, 200);
    EXPECT_EQ(stream->Finish().error_message(), "");
    ASSERT_OK(client_.Delete("asked"));
  }
}

TEST_F(Limits, ABatchCannotAskForUnboundedAnswers) {
  const v1::BatchRequest one = AskALot();
  v1::BatchRequest batch;
  for (int i = 0; i < 10'000; ++i) batch.MergeFrom(one);
  const auto response = client_.Call<v1::BatchResponse>(batch).value();
  EXPECT_TRUE(response.results(15).has_query());
  EXPECT_THAT(response.results(20).failure().message(),
              HasSubstr("ask the rest in another"));
}

// With no room for a copy, an export that nobody reads keeps its sketch's turn.
TEST_F(Limits, WritesThatPileUpOnOneSketchHoldUpNothingElse) {
  const auto stuck =
      client_.Create<client::BloomFilter>("stuck", {.capacity = 20'000'000})
          .value();
  const auto other = client_.Create<client::BloomFilter>("other", {}).value();
  const auto stream =
      stub_.Export(&context_, Proto<v1::ExportRequest>("name: 'stuck'"));
  v1::ExportResponse first;
  ASSERT_TRUE(stream->Read(&first));

  const Keys keys = Keys::Urls(0, 8'000);
  constexpr size_t kAdds = Scaled(700);
  std::atomic<size_t> added = 0;
  std::latch all_added(kAdds);
  for (size_t i = 0; i < kAdds; ++i) {
    stuck.AddMany(keys.items(), [&](const absl::StatusOr<Flags>& flags) {
      added += flags.ok();
      all_added.count_down();
    });
  }
  std::vector<std::future<absl::Status>> merges;
  merges.reserve(20);
  for (int i = 0; i < 20; ++i)
    merges.push_back(
        std::async([&] { return client_.Merge("copy", {"stuck"}).status(); }));
  // The client sends some megabytes ahead, and those must have piled up first.
  ASSERT_TRUE(Eventually([&] {
    return client_.Call<v1::GetStatusResponse>(v1::GetStatusRequest())
               ->log_bytes() > 3'000'000;
  }));
  EXPECT_TRUE(other.Add("x").value());
  EXPECT_OK(client_.Merge("other:copy", {"other"}));
  EXPECT_FALSE(stuck.Contains(keys.items()[0]).value());
  EXPECT_EQ(added, 0U);
  for (const auto& merge : merges)
    EXPECT_EQ(merge.wait_for(Duration()), std::future_status::timeout);

  context_.TryCancel();
  all_added.wait();
  EXPECT_EQ(added, kAdds);
  for (auto& merge : merges)
    EXPECT_TRUE(Fails(merge.get(), Code::kResourceExhausted));
}

}  // namespace
}  // namespace sketchd

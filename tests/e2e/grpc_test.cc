// What a plain gRPC client sees, without our library.

#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/support/sync_stream.h>

#include "sketchd/v1/sketch_service.grpc.pb.h"
#include "tests/e2e/fixture.h"

namespace sketchd {
namespace {

using testing::HasSubstr;

class Grpc : public WithServer {
 protected:
  static grpc::ChannelArguments Direct() {
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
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
}

TEST_F(Grpc, AMessageThatDoesNotParseGetsAClearError) {
  for (const char* method : {"Get", "Export", "BatchStream"}) {
    const std::string path = std::string("/sketchd.v1.SketchService/") + method;
    EXPECT_TRUE(Fails(CallRaw(path.c_str(), "\x0a\x01\xff"),
                      Code::kInvalidArgument, "UTF-8"))
        << method;
  }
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

TEST_F(Grpc, AnOpenStreamDoesNotKeepTheServerUp) {
  const auto stream = stub_.BatchStream(&context_);
  v1::BatchResponse response;
  ASSERT_TRUE(stream->Write({}) && stream->Read(&response));
  EXPECT_EQ(server_.Stop(SIGTERM), 0);
  EXPECT_FALSE(stream->Finish().ok());
}

}  // namespace
}  // namespace sketchd

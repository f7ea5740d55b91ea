#include "server/store/request_table.h"

#include "tests/support/checks.h"

namespace sketchd {
namespace {

class RequestTableTest : public testing::Test {
 protected:
  // Whether the write is a retry.
  absl::StatusOr<bool> Send(RequestId id, const std::string& name = "a",
                            size_t bytes = 0) {
    SKETCHD_ASSIGN_OR_RETURN(
        const auto admission,
        table_.Admit(++position_, {now_, std::move(id), name, action::Edit()},
                     bytes));
    if (!admission.is_retry) admission.reply->Set({});
    return admission.is_retry;
  }

  RequestTable table_;
  Position position_ = 0;
  Instant now_;
};

TEST_F(RequestTableTest, TellsRetriesFromWritesThatArriveOutOfOrder) {
  EXPECT_FALSE(Send({"c", 2}).value());
  EXPECT_FALSE(Send({"c", 1}).value());
  EXPECT_FALSE(Send({"d", 2}).value());
  EXPECT_TRUE(Send({"c", 2}).value());
}

TEST_F(RequestTableTest, RefusesAnIdThatWasUsedForAnotherWrite) {
  ASSERT_OK(Send({"c", 1}, "a"));
  EXPECT_TRUE(
      Fails(Send({"c", 1}, "b"), Code::kInvalidArgument, "different write"));
}

TEST_F(RequestTableTest, AConfirmedWriteIsNeverAppliedAgain) {
  ASSERT_OK(Send({"c", 1}));
  ASSERT_OK(Send({"c", 3, 2}));
  EXPECT_TRUE(Fails(Send({"c", 1}), Code::kUnknown, "unknown"));
  EXPECT_TRUE(Fails(Send({"c", 2}), Code::kUnknown));
  EXPECT_TRUE(Send({"c", 3}).value());
}

TEST_F(RequestTableTest, RepliesGoAfterAnHour) {
  ASSERT_OK(Send({"c", 1}));
  now_ += Duration(3'600'000);
  EXPECT_TRUE(Send({"c", 1}).value());
  ++now_;
  EXPECT_TRUE(Fails(Send({"c", 1}), Code::kUnknown));
}

TEST_F(RequestTableTest, TheOldestRepliesGoWhenSpaceRunsOut) {
  for (uint64_t sequence = 1; sequence <= 100; ++sequence) {
    ASSERT_OK(Send({"c", sequence}, "a", 8 << 20));
  }
  EXPECT_TRUE(Fails(Send({"c", 30}), Code::kUnknown));
  EXPECT_TRUE(Send({"c", 40}).value());
}

TEST_F(RequestTableTest, ASavedTableDecidesTheSame) {
  ASSERT_OK(Send({"c", 1}));
  ASSERT_OK(Send({"c", 2, 1}));
  Writer writer;
  table_.Save(writer);
  const std::string bytes = std::move(writer).Finish();
  Reader reader(bytes);
  table_ = {};
  table_.Load(reader, UINT64_MAX);
  ASSERT_OK(reader.Finish());
  EXPECT_TRUE(Fails(Send({"c", 1}), Code::kUnknown));
  EXPECT_TRUE(Send({"c", 2}).value());
  EXPECT_FALSE(Send({"c", 3}).value());
}

}  // namespace
}  // namespace sketchd

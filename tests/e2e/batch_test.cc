// Batches: runs, request ids, atomicity, and what an add can report.

#include <format>
#include <random>

#include "tests/e2e/cluster.h"

namespace sketchd {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// One line for each result.
std::vector<std::string> Texts(const v1::BatchResponse& response) {
  std::vector<std::string> texts;
  for (const v1::OperationResult& result : response.results())
    texts.push_back(result.ShortDebugString());
  return texts;
}

absl::StatusOr<v1::BatchResponse> SendBatch(const client::Client& client,
                                            const std::string& text) {
  return client.Call<v1::BatchResponse>(Proto<v1::BatchRequest>(text));
}

std::string AddText(std::string_view name, std::string_view item,
                    std::string_view more = "") {
  return std::format(
      "operations {{ add {{ name: '{}' items {{ texts: '{}' }} {} }} }} ", name,
      item, more);
}

std::string CountText(std::string_view name, std::string_view item) {
  return std::format(
      "operations {{ query {{ names: '{}' count {{ texts: '{}' }} }} }} ", name,
      item);
}

uint64_t CountAt(const v1::BatchResponse& response, int place) {
  const auto& estimates = response.results(place).query().count().estimates();
  EXPECT_EQ(estimates.size(), 1) << response.results(place).ShortDebugString();
  return estimates.empty() ? UINT64_MAX : estimates[0];
}

class Batches : public WithServer {
 protected:
  v1::BatchResponse Send(const std::string& text) {
    return SendBatch(client_, text).value();
  }
  client::CountMin Counts(const std::string& name,
                          const client::CreateOptions& options = {}) {
    return client_.Create<client::CountMin>(name, {.error = 0.01}, options)
        .value();
  }
};

std::string RandomOperation(std::mt19937& random) {
  const auto pick = [&](std::initializer_list<const char*> choices) {
    return std::string(choices.begin()[random() % choices.size()]);
  };
  const auto name = [&] { return pick({"a", "a", "a", "b", "c"}); };
  const auto spec = [&] {
    return pick({"countmin { error: 0.1 }",
                 "cuckoo { capacity: 4 fixed: true }",
                 "topk { k: 1 ignore_case: true }", "hll {}"});
  };
  const auto items = [&] {
    return std::format("{{ texts: '{}' }}",
                       pick({"p", "q", "r", "s", "t", "T"}));
  };
  switch (random() % 32) {
    case 15:
    case 16:
      return std::format("merge {{ destination: '{}' sources: '{}' {} }}",
                         name(), name(),
                         pick({"weights: 3", "into: INTO_EMPTIED",
                               "into: INTO_REPLACED", "into: INTO_NEW"}));
    case 17:
      return std::format(
          "update {{ name: '{}' expiry {{ at {{}} }} delete_if_past: true "
          "only_if {{ {} }} }}",
          name(), pick({"has_one: true", "has_none: true"}));
    case 18:
      return std::format("query {{ names: '{}' tally {} {} }}", name(), items(),
                         pick({"", "skip_missing: true", "kind: 'topk'"}));
    case 19:
    case 20:
    case 21:
      return std::format(
          "add {{ name: 'a' items {} report: true any_spec: true create {{ {} "
          "}} }}",
          items(), pick({"hll {}", "hll {}", "topk { k: 2 }"}));
    case 0:
      return std::format("create {{ name: '{}' spec {{ {} }} }}", name(),
                         spec());
    case 1:
      return std::format("delete {{ name: '{}' }}", name());
    case 2:
      return std::format("rename {{ name: '{}' new_name: '{}' {} }}", name(),
                         name(), pick({"", "replace: true"}));
    case 3:
      return std::format("merge {{ destination: '{}' sources: '{}' }}", name(),
                         name());
    case 14:
      return std::format(
          "merge {{ destination: '{}' sources: ['{}', 'missing'] {} }}", name(),
          name(), pick({"", "skip_missing: true"}));
    case 4:
      return std::format("get {{ name: '{}' }}", name());
    case 5:
      return std::format("query {{ names: ['{}', '{}'] {} }}", name(), name(),
                         pick({"distinct {}", "top {}"}));
    case 6:
      return std::format("remove {{ name: '{}' items {} }}", name(), items());
    case 7:
    case 8:
      return std::format("add {{ name: '{}' items {} create {{ {} }} }}",
                         name(), items(), spec());
    case 9:
      return std::format(
          "add {{ name: '{}' items {} {} }}", name(), items(),
          pick({"report: true", "if_absent: true", "weights: 3"}));
    case 10:
    case 11:
    case 12:
    case 13:
      return std::format("query {{ names: '{}' {} {} }}", name(),
                         pick({"count", "contains"}), items());
    default:
      return std::format("add {{ name: '{}' items {} }}", name(), items());
  }
}

TEST_F(Batches, GiveWhatTheirOperationsWouldOneByOne) {
  const ServerProcess twin_server;
  const client::Client twin(twin_server.address());
  // The adds of a run all hear the error after the last of them.
  const auto comparable = [](v1::BatchResponse response) {
    for (v1::OperationResult& result : *response.mutable_results()) {
      if (result.has_add()) result.mutable_add()->clear_error();
    }
    return Texts(response);
  };
  std::mt19937 random(1);
  for (size_t round = 0; round < Scaled(100); ++round) {
    std::string all = round % 2 == 0 ? "atomic: true " : "";
    v1::BatchResponse expected;
    for (int i = 0; i < 25; ++i) {
      const std::string one =
          std::format("operations {{ {} }}\n", RandomOperation(random));
      all += one;
      expected.MergeFrom(SendBatch(twin, one).value());
    }
    ASSERT_EQ(comparable(Send(all)), comparable(expected)) << all;
    if (round == Scaled(50)) Restart(SIGKILL);
  }
}

TEST_F(Batches, AnAddThatIsRefusedDropsOutOfItsRunAlone) {
  ASSERT_OK(
      client_.Create<client::BloomFilter>("f", {.capacity = 3, .fixed = true}));
  Send(AddText("f", "a"));
  const v1::BatchResponse response =
      Send(AddText("f", "b") + AddText("f", "c") + AddText("f", "d") +
           AddText("f", "a"));
  EXPECT_THAT(response.results(1).add().is_new(), ElementsAre(true));
  EXPECT_THAT(response.results(2).failure().message(),
              testing::HasSubstr("full"));
  EXPECT_THAT(response.results(3).add().is_new(), ElementsAre(false));
  Restart(SIGKILL);
  EXPECT_EQ(client_.Get("f")->items_added(), 4U);
}

TEST_F(Batches, OneRequestIdCoversAllOfTheirWrites) {
  const client::CountMin counts = Counts("c");
  const auto id = [](int index) {
    return std::format("request_id {{ client: 'x' sequence: 1 index: {} }}",
                       index);
  };
  const std::string flag = "create { bloom {} }";
  const std::string writes = AddText("f", "a", flag) + AddText("f", "a", flag) +
                             AddText("f", "b", flag) +
                             AddText("c", "a", "report: true") +
                             AddText("missing", "a");
  const std::vector<std::string> first = Texts(Send(writes + id(0)));
  ASSERT_OK(counts.Add("a"));
  Counts("missing");
  for (const int signal : {0, SIGKILL, SIGTERM}) {
    if (signal != 0) Restart(signal);
    EXPECT_EQ(Texts(Send(writes + id(0))), first);
    EXPECT_THAT(Texts(Send(AddText("f", "b", flag + id(2)))),
                ElementsAre(first[2]));
  }
  EXPECT_EQ(counts.Count("a").value(), 2U);
  EXPECT_EQ(client_.Get("f")->items_added(), 3U);
  EXPECT_THAT(Texts(Send(AddText("f", "z", flag + id(2)))),
              ElementsAre(testing::HasSubstr("different write")));
}

TEST_F(Batches, ARetryOfOneThatWasCutShortAddsOnlyTheRest) {
  const client::CountMin counts = Counts("c");
  const std::string id = "request_id { client: 'x' sequence: 1 }";
  const std::string two = AddText("c", "a") + AddText("c", "a");
  Send(two + id);
  EXPECT_EQ(CountAt(Send(two + two + CountText("c", "a") + id), 4), 4U);
  Restart(SIGKILL);
  EXPECT_EQ(counts.Count("a").value(), 4U);
}

TEST_F(Batches, NobodyComesBetweenTheOperationsOfAnAtomicOne) {
  Counts("a");
  Counts("b");
  // In between, "a" is missing and "b" is ahead of it.
  const std::string step =
      "atomic: true operations { rename { name: 'a' new_name: 'away' } }" +
      AddText("b", "x") + CountText("b", "x") + AddText("away", "x") +
      CountText("away", "x") +
      "operations { rename { name: 'away' new_name: 'a' } }";
  std::atomic<int> writing = 2;
  const auto write = [&] {
    for (size_t i = 0; i < Scaled(500); ++i) {
      const v1::BatchResponse response = Send(step);
      EXPECT_EQ(CountAt(response, 2), CountAt(response, 4));
    }
    --writing;
  };
  const std::jthread first(write);
  const std::jthread second(write);
  std::string reads;
  for (int i = 0; i < 50; ++i)
    reads += CountText("b", "x") + CountText("a", "x");
  while (writing > 0 && !HasFailure()) {
    const v1::BatchResponse response =
        Send(reads +
             "operations { query { names: ['a', 'b'] count { texts: 'x' } } }");
    for (int i = 0; i < 100; i += 2)
      ASSERT_LE(CountAt(response, i), CountAt(response, i + 1));
    EXPECT_EQ(CountAt(response, 100) % 2, 0U);
  }
}

TEST_F(Batches, AnAtomicMergeSeesWhatCameBeforeItAndNotWhatFollows) {
  const std::string create = "create { countmin { error: 0.01 } }";
  const v1::BatchResponse response = Send(
      "atomic: true " + AddText("a", "x", create) + AddText("missing", "x") +
      "operations { merge { destination: 'sum' sources: 'a' } }" +
      AddText("a", "x") + CountText("sum", "x") +
      "operations { query { prefix: 's' count { texts: 'x' } } }");
  EXPECT_EQ(response.results(1).failure().code(),
            static_cast<int>(Code::kNotFound));
  EXPECT_EQ(CountAt(response, 4), 1U);
  EXPECT_EQ(CountAt(response, 5), 1U);
  Restart(SIGKILL);
  EXPECT_EQ(Counts("sum").Count("x").value(), 1U);
  EXPECT_EQ(Counts("a").Count("x").value(), 2U);
}

TEST_F(Batches, AUnionSeesAnAtomicRollUpBeforeOrAfter) {
  ASSERT_OK(Counts("s:0").Add("x"));
  for (int i = 0; i < 200; ++i) Counts(std::format("s:empty:{}", i));
  std::atomic<bool> is_done = false;
  const std::jthread mover([&] {
    for (size_t i = 0; i < Scaled(1'000); ++i) {
      // Half of the destinations exist already.
      if (i % 4 < 2) Counts(i % 2 == 0 ? "s:z" : "s:0");
      Send(
          std::format("atomic: true operations {{ merge {{ destination: "
                      "'s:{1}' sources: 's:{0}' }} }} "
                      "operations {{ delete {{ name: 's:{0}' }} }}",
                      i % 2 == 0 ? "0" : "z", i % 2 == 0 ? "z" : "0"));
    }
    is_done = true;
  });
  while (!is_done)
    ASSERT_EQ(
        CountAt(
            Send("operations { query { prefix: 's:' count { texts: 'x' } } }"),
            0),
        1U);
}

TEST_F(Batches, AnIdThatIsReusedForAnotherNameGetsNoReplyOfTheFirst) {
  Counts("c");
  const std::string id = "request_id { client: 'x' sequence: 1 }";
  Send(AddText("c", "a", "report: true") + id);
  for (const int signal : {0, SIGTERM}) {
    if (signal != 0) Restart(signal);
    EXPECT_THAT(Texts(Send(AddText("missing", "a") + id)),
                ElementsAre(testing::HasSubstr("different write")));
    EXPECT_TRUE(Send(AddText("missing", "a", "expiry {}") + id)
                    .results(0)
                    .has_failure());
  }
}

TEST_F(Batches, AWriteAfterARetriedDeleteFindsWhatIsThere) {
  Counts("c");
  const std::string deletion =
      "operations { delete { name: 'c' request_id { client: 'x' sequence: 1 } "
      "} }";
  Send(deletion);
  Counts("c");
  EXPECT_EQ(
      CountAt(Send(deletion + AddText("c", "a") + CountText("c", "a")), 2), 1U);
}

TEST_F(Batches, AnAtomicMergeCountsWhatItsSourceHasJustGrownBy) {
  const ServerProcess small({"--max-memory", "32M"});
  const client::Client client(small.address());
  auto request = Proto<v1::BatchRequest>(
      "atomic: true operations { add { name: 'a' create { bloom { capacity: "
      "100 } } } }");
  const Hashes hashes = RandomHashes(1, 100'000);
  request.mutable_operations(0)
      ->mutable_add()
      ->mutable_items()
      ->mutable_hashed()
      ->mutable_hashes()
      ->Add(hashes.begin(), hashes.end());
  for (int i = 0; i < 150; ++i)
    *request.add_operations() = Proto<v1::Operation>(
        std::format("merge {{ destination: 'm{}' sources: 'a' }}", i));
  const v1::BatchResponse response =
      client.Call<v1::BatchResponse>(request).value();
  EXPECT_TRUE(response.results(10).has_merge());
  EXPECT_EQ(response.results(150).failure().code(),
            static_cast<int>(Code::kResourceExhausted));
  EXPECT_LE(client.Call<v1::GetStatusResponse>(v1::GetStatusRequest())
                ->memory_bytes(),
            32U << 20);
}

TEST_F(Batches, AGetSeesNoLaterUpdate) {
  Counts("c");
  const v1::BatchResponse response = Send(
      "atomic: true operations { get { name: 'c' } } operations { update { "
      "name: 'c' expiry { ttl { seconds: 900 } } } } "
      "operations { get { name: 'c' } }");
  EXPECT_FALSE(response.results(0).get().sketch().has_expires_at());
  EXPECT_TRUE(response.results(2).get().sketch().has_expires_at());
}

TEST_F(Batches, WhatTheyMayFindOrKeepIsBounded) {
  std::string creates;
  std::string queries = "atomic: true ";
  std::string reports;
  for (int i = 0; i < 1'000; ++i) {
    creates += std::format(
        "operations {{ create {{ name: 'h{}' spec {{ hll {{}} }} }} }}", i);
    if (i < 101) queries += "operations { query { prefix: 'h' distinct {} } }";
    // In turns, since a run of adds to one sketch can push out fewer items.
    reports += std::format(
        "operations {{ add {{ name: 't{}' create {{ topk {{}} }} report: true "
        "items {{ packed: '' lengths: "
        "[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0] }} }} }}",
        i % 2);
  }
  Send(creates);
  const auto last_is_refused = [&](const std::string& batch,
                                   const std::string& why) {
    const std::vector<std::string> results = Texts(Send(batch));
    EXPECT_THAT(results[results.size() * 9 / 10],
                testing::Not(testing::HasSubstr("failure")));
    EXPECT_THAT(results.back(), testing::HasSubstr(why));
  };
  last_is_refused(queries, "have matched 100,000");
  last_is_refused(reports, "reports could pass");
}

TEST_F(Batches, FieldsFromALaterVersionAreIgnored) {
  const client::CountMin counts = Counts("c");
  auto request = Proto<v1::BatchRequest>(AddText("c", "a") + AddText("c", "a"));
  v1::AddRequest& add = *request.mutable_operations(1)->mutable_add();
  v1::AddRequest::GetReflection()->MutableUnknownFields(&add)->AddVarint(99, 1);
  ASSERT_OK(client_.Call<v1::BatchResponse>(request));
  EXPECT_EQ(counts.Count("a").value(), 2U);
}

using Reports = Batches;

TEST_F(Reports, ARateLimiterAdmitsTheRightNumberEveryTime) {
  const client::CountMin requests =
      client_
          .Create<client::CountMin>("requests", {},
                                    {WindowSpec{std::chrono::hours(1)}})
          .value();
  for (size_t run = 0; run < Scaled(50); ++run) {
    std::atomic<int> admitted = 0;
    std::vector<std::jthread> callers;
    while (callers.size() < 16) {
      callers.emplace_back([&] {
        for (int i = 0; i < 10; ++i)
          admitted += requests.AddAndCount(std::to_string(run)).value() <= 100;
      });
    }
    callers.clear();
    ASSERT_EQ(admitted, 100);
  }
}

TEST_F(Reports, ACountIsOfTheWholeWindowAndUpToItsOwnAdd) {
  const client::CountMin counts =
      Counts("c", {WindowSpec{std::chrono::hours(1)}});
  const auto now =
      std::chrono::floor<Duration>(std::chrono::system_clock::now());
  ASSERT_OK(counts.At(now - std::chrono::minutes(30)).Add("a", 10));
  EXPECT_THAT(counts.AddAndCountMany({"a", "b", "a"}, {{1, 2, 3}}).value(),
              ElementsAre(11, 2, 14));
}

TEST_F(Reports, AHyperLogLogSaysWhetherItChanged) {
  const auto hll = client_.Create<client::HyperLogLog>("h", {}).value();
  EXPECT_TRUE(hll.AddAndSeeChange({"a"}).value());
  EXPECT_FALSE(hll.AddAndSeeChange({"a"}).value());
  ASSERT_OK(hll.AddMany(Items(Keys::Urls(0, 2'000))));
  int changes = 0;
  for (int i = 0; i < 40; ++i) {
    // An export has the number of items before its registers, and a checksum
    // after.
    const auto registers = [&] {
      const std::string bytes = client_.Export("h").value();
      return bytes.substr(bytes.size() - 8 - 1'536, 1'536);
    };
    const std::string before = registers();
    const bool changed = hll.AddAndSeeChange({std::to_string(i)}).value();
    EXPECT_EQ(changed, registers() != before);
    changes += changed;
  }
  EXPECT_THAT(changes, testing::AllOf(testing::Gt(0), testing::Lt(40)));
}

TEST_F(Reports, ATopKSaysWhatLeftIt) {
  const auto top = client_.Create<client::TopK>("t", {.k = 2}).value();
  EXPECT_THAT(top.AddAndSeeLeft({"a", "b", "c"}, {{5, 3, 1}}).value(),
              IsEmpty());
  EXPECT_THAT(top.AddAndSeeLeft({"c"}).value(), IsEmpty());
  EXPECT_THAT(top.AddAndSeeLeft({"c", "d"}, {{2, 1}}).value(),
              ElementsAre("b"));
}

TEST_F(Reports, EachAddOfARunHearsItsOwnEvenOnARetry) {
  std::string all = "request_id { client: 'x' sequence: 1 }";
  for (const auto& [name, spec] :
       {std::pair{"c", "countmin {}"},
        {"h", "hll {}"},
        {"t", "topk { k: 1 }"},
        {"w", "topk { k: 1 } window { length { seconds: 3600 } }"}}) {
    for (const char* item : {"c", "b", "c", "b"})
      all += AddText(name, item,
                     std::format("report: true create {{ {} }}", spec));
  }
  for (int tries = 0; tries < 2; ++tries) {
    std::string heard;
    for (const v1::OperationResult& result : Send(all).results())
      heard += std::format("{}{}{} ", result.add().counts(0),
                           result.add().changed() ? "!" : "",
                           Joined(result.add().left(), ""));
    EXPECT_EQ(heard, "1 1 2 2 1! 1! 0 0 0 1c 1b 1c 0 1c 1b 1c ");
    Restart(SIGKILL);
  }
}

TEST_F(Batches, AMergeInOneStepThatFailsLeavesItsDestinationWhole) {
  const client::CountMin counts = Counts("c");
  ASSERT_OK(counts.Add("a", 1'000));
  ASSERT_OK(Counts("huge").Add("a", uint64_t{1} << 60));
  ASSERT_OK(client_.Create("h", HllSpec()));
  const auto merge = [&](const std::string& more) {
    return client_.Call<v1::MergeResponse>(
        Proto<v1::MergeRequest>("destination: 'c' " + more));
  };
  EXPECT_TRUE(Fails(merge("sources: 'huge' weights: 16 into: INTO_EMPTIED"),
                    Code::kOutOfRange));
  EXPECT_TRUE(Fails(merge("sources: ['h', 'h'] into: INTO_REPLACED"),
                    Code::kFailedPrecondition, "kind differs"));
  EXPECT_TRUE(Fails(merge("sources: 'gone' into: INTO_EMPTIED"),
                    Code::kNotFound, "gone"));
  EXPECT_TRUE(Fails(merge("sources: 'c' weights: [1, 2]"),
                    Code::kInvalidArgument, "2 weights"));
  Restart(SIGKILL);
  EXPECT_EQ(counts.Count("a").value(), 1'000U);
  EXPECT_FALSE(merge("sources: 'c' weights: 100").value().created());
  EXPECT_EQ(counts.Count("a").value(), 101'000U);
  ASSERT_OK(merge("into: INTO_EMPTIED"));
  EXPECT_EQ(counts.Count("a").value(), 0U);
}

TEST_F(Reports, AFilterCanAddOnlyWhatIsAbsent) {
  const auto filter = client_.Create<client::CuckooFilter>("f", {}).value();
  ASSERT_OK(filter.Add("a"));
  EXPECT_THAT(filter.AddManyIfAbsent({"a", "b", "b"}).value(),
              ElementsAre(0, 1, 0));
  Restart(SIGKILL);
  EXPECT_THAT(filter.RemoveMany({"a", "b", "a", "b"}).value(),
              ElementsAre(1, 1, 0, 0));
  Counts("c");
  EXPECT_THAT(Texts(Send(AddText("c", "a", "if_absent: true") +
                         AddText("f", "a", "report: true"))),
              ElementsAre(testing::HasSubstr("is for a filter"),
                          testing::HasSubstr("no `report`")));
}

class ClusterBatches : public WithCluster {
 protected:
  ClusterBatches() : WithCluster(1) {}
};

TEST_F(ClusterBatches, AnAtomicOneStaysInOnePartitionAndIdsSpanAll) {
  const client::Client client(AddServer({"--hold", "0"}).address());
  AddServer({"--hold", "1"});
  const std::string here = NameIn(0, "a");
  const std::string there = NameIn(1, "b");
  const std::string create = "create { countmin { error: 0.01 } }";
  ASSERT_TRUE(
      Eventually([&] { return absl::IsNotFound(client.Get(there).status()); }));

  const std::string both = AddText(here, "x", create) +
                           AddText(there, "x", create) + AddText(here, "x") +
                           AddText(there, "x");
  EXPECT_TRUE(Fails(SendBatch(client, "atomic: true " + both),
                    Code::kFailedPrecondition, "one partition"));
  EXPECT_TRUE(Fails(
      SendBatch(
          client,
          "atomic: true operations { query { prefix: 'a' distinct {} } }"),
      Code::kFailedPrecondition, "whole tag"));
  for (int tries = 0; tries < 2; ++tries)
    ASSERT_OK(
        SendBatch(client, both + "request_id { client: 'x' sequence: 1 }"));
  for (const std::string& name : {here, there}) {
    EXPECT_EQ(CountAt(SendBatch(client, "atomic: true " + AddText(name, "x") +
                                            CountText(name, "x"))
                          .value(),
                      1),
              3U);
  }
}

}  // namespace
}  // namespace sketchd

#include "cli/item_source.h"

#include <unistd.h>
#include <zlib.h>

#include <format>

#include "cli/row_values.h"
#include "tests/support/checks.h"

namespace sketchd::cli {
namespace {

using std::literals::operator""s;
using testing::ElementsAre;
using Strings = std::vector<std::string>;

absl::StatusOr<Strings> Read(const std::string& bytes, ItemSource source = {}) {
  const ScratchDir scratch;
  source.text.path = scratch / "file";
  WriteFile(source.text.path, bytes);
  Strings items;
  SKETCHD_RETURN_IF_ERROR(ReadItems(source, [&](std::string_view item) {
    items.emplace_back(item);
    return absl::OkStatus();
  }));
  return items;
}

std::string Gzip(const std::string& text) {
  const ScratchDir scratch;
  gzFile file = gzopen((scratch / "file").c_str(), "wb");
  gzwrite(file, text.data(), text.size());
  gzclose(file);
  return ReadFile(scratch / "file");
}

testing::AssertionResult Refused(const absl::StatusOr<Strings>& read,
                                 const std::string& words) {
  return Fails(read, Code::kInvalidArgument, words);
}

TEST(Lines, AreTheSameHoweverTheFileWasSaved) {
  for (const std::string& file :
       {"a b\né\n"s, "a b\r\né\r\n"s, "a b\ré"s, "\n a b\t\n \n\né \u00a0\n"s,
        "\ufeffa b\n\ufeffé\n"s,
        "\xff\xfe"
        "a\0 \0b\0\r\0\n\0\xe9\0"s,
        "\xfe\xff\0a\0 \0b\0\n\0\xe9"s, Gzip("a b\n") + Gzip("é\n")}) {
    EXPECT_THAT(Read(file).value(), ElementsAre("a b", "é")) << file;
  }
  EXPECT_THAT(
      Read("a b\n\xe9\n", {.text = {.encoding = "windows-1252"}}).value(),
      ElementsAre("a b", "é"));
  EXPECT_THAT(Read("+/v8\n").value(), ElementsAre("+/v8"));
  EXPECT_THAT(Read("").value(), ElementsAre());
}

TEST(Lines, SurviveEveryBlockBoundary) {
  std::string file;
  for (int i = 0; i < 200'000; ++i) file += "éb\r\n";
  EXPECT_EQ(Read(file).value(), Strings(200'000, "éb"));
  EXPECT_EQ(Read(Gzip(file)).value(), Strings(200'000, "éb"));
  EXPECT_TRUE(Refused(Read(file + "\xff"), "line 200001"));
}

TEST(Lines, RawOnesKeepEveryByte) {
  EXPECT_THAT(Read(" a\r\n\n\xff\0\n"s, {.text = {.raw = true}}).value(),
              ElementsAre(" a\r", "", "\xff\0"s));
}

TEST(Lines, ThatCannotBeReadNameTheCause) {
  EXPECT_TRUE(Refused(Read("a\ncaf\xe9\n"), "line 2: the text is not UTF-8"));
  EXPECT_TRUE(Refused(Read("a\0\n\0"s), "--encoding"));
  EXPECT_TRUE(Refused(Read("\xff\xfe"
                           "a\0\n\0\0\xdc"s),
                      "line 2: the text is not valid UTF-16"));
  EXPECT_TRUE(Refused(Read("a", {.text = {.encoding = "klingon"}}), "unknown"));
  for (const char* encoding : {"UTF-16", "utf16", "UCS-2", "UTF-32"})
    EXPECT_TRUE(Refused(Read("a\0\n\0"s, {.text = {.encoding = encoding}}),
                        "name the order"))
        << encoding;
  EXPECT_TRUE(Refused(Read(std::string(2 << 20, 'a')), "longer than"));

  std::string gzip = Gzip("one\ntwo\n");
  EXPECT_TRUE(Refused(Read(gzip.substr(0, gzip.size() - 3)), "cut short"));
  EXPECT_TRUE(Refused(Read(gzip + "three\n"), "followed by something else"));
  EXPECT_TRUE(Refused(Read(gzip + "\x1f"), "cut short"));
  gzip[gzip.size() - 6] ^= 1;
  EXPECT_TRUE(Refused(Read(gzip), "damaged"));
}

TEST(Words, FollowUnicode) {
  EXPECT_THAT(
      Read("Don't pay 3.14—naïve, ok?\n--\nend", {.words = true}).value(),
      ElementsAre("Don't", "pay", "3.14", "naïve", "ok", "end"));
}

TEST(Words, ComeFromLinesOfAnyLength) {
  std::string file;
  for (int i = 0; i < 600'000; ++i) file += "word ";
  EXPECT_EQ(Read(file, {.words = true}).value(), Strings(600'000, "word"));
}

TEST(Column, IsTheSameHoweverTheTableWasSaved) {
  for (const char* file :
       {"id,url\n1,\"a,1\"\n2,b\n", "id;URL\r\n1;a,1\r\n;\r\n2;b",
        "url\tid\na,1\t\nb\t2\n", "URL\n\nurl;id\na,1;1\n\ufeffurl;id\nb;2\n",
        "Report, 2027\n\n\"id\" , \"Url\",\n1,\"a,1\",\n2, b\n3,\n",
        "note,url\n\"two\nlines\",\"a,1\"\n\"\"\"\",b\n"}) {
    EXPECT_THAT(Read(file, {.column = "url"}).value(), ElementsAre("a,1", "b"))
        << file;
  }
}

TEST(Column, IsFoundAmongComments) {
  for (const char* file :
       {"#separator "
        "\\x09\n#fields\tts\thost\turi\n#types\ttime\tstring\tstring\n1\ta\t/"
        "\"x\n2\t-\t/\n3\tb\t/y\n#close\t2027\n",
        "# Export\n# \"id\",\"host\"\n\"1\",\"a\"\n\"2\",\"b\"\n# Entries: 2\n",
        "#host,id\na,1\nb,2\n#end\n", "# Columns: id;host\n1;a\n2;b\n",
        "# host\nid,host\n1,a\n2,b\n",
        "host,id\na,1\nb,2\n# 2 rows in 3 ms\n"}) {
    EXPECT_THAT(Read(file, {.column = "host"}).value(), ElementsAre("a", "b"))
        << file;
  }
  EXPECT_THAT(Read("1,a\n2,b\n",
                   {.column = "host", .table = {.csv = {.header = "id,host"}}})
                  .value(),
              ElementsAre("a", "b"));
  EXPECT_THAT(Read("tag,n\n#a,1\n", {.column = "tag"}).value(),
              ElementsAre("#a"));
  for (const char* file :
       {"# Export\ntag,n\n#a,1\n", "tag,n\n# 1 hit,5\nb,2\n"})
    EXPECT_TRUE(Refused(Read(file, {.column = "tag"}), "a comment or a row"));
  EXPECT_TRUE(Refused(Read("#\tts\thost\turi\n1\ta\t/x\n", {.column = "host"}),
                      "the row has 3 cells"));
  EXPECT_TRUE(
      Refused(Read("#names\tts\thost\turi\n1\ta\t/x\n", {.column = "host"}),
              "the row has 3 cells"));
}

TEST(Column, PrefersAnExactName) {
  EXPECT_THAT(Read("Name, first;name\nA, b;c\n", {.column = "name"}).value(),
              ElementsAre("c"));
}

TEST(Column, ThatIsAmbiguousNamesTheCause) {
  const ItemSource url{.column = "url"};
  EXPECT_TRUE(Refused(Read("id,link\n1,a\n", url), "starts with \"id,link\""));
  EXPECT_TRUE(Refused(Read("URL,Url\na,b\n", url), "more than one"));
  EXPECT_TRUE(
      Refused(Read("id,url\n1,a\n2,b,c\n", url), "line 3: the row has 3"));
  EXPECT_TRUE(Refused(Read("id,url\n1\n", url), "line 2: the row has 1"));
  EXPECT_TRUE(Refused(Read("id,url\n1,a\"b\n", url), "quote is out of place"));
  EXPECT_TRUE(Refused(Read("id,url\n1,\"a\n2,b\n", url), "never closed"));
  EXPECT_TRUE(Refused(Read("by,url\nyear,2026\n\nid,url\n1,a\n", url),
                      "line 4: this looks like the header"));
  EXPECT_TRUE(Refused(Read("id,url\n1,\n", url), "no row has anything"));
  const std::string stray = "url\tid\n\"a\t1\nb\"\t2\n";
  EXPECT_TRUE(Refused(Read(stray, url), "--no-quotes"));
  EXPECT_THAT(
      Read(stray, {.column = "url", .table = {.csv = {.has_quotes = false}}})
          .value(),
      ElementsAre("\"a", "b\""));
}

TEST(Column, MayHoldItsOwnName) {
  for (const char* file :
       {"word\nword\n", "word,n\n\nword,1\n", "word,language\nword,en\n"})
    EXPECT_THAT(Read(file, {.column = "word"}).value(), ElementsAre("word"));
}

TEST(Lines, OfADamagedFileAreNeverUsed) {
  const ScratchDir scratch;
  std::string gzip = Gzip(std::string(500'000, '\n'));
  gzip[gzip.size() - 6] ^= 1;
  WriteFile(scratch / "file", gzip);
  EXPECT_TRUE(Fails(
      ReadLines({scratch / "file"},
                [](std::string_view) { return absl::InternalError("used"); }),
      Code::kInvalidArgument, "damaged"));
}

TEST(Column, NeverTakesATotalForARowUnasked) {
  const std::string table =
      "page,n\na,0\ntotal,1\nb,2\nTotal (3 pages),3\nSource: logs,\n";
  EXPECT_TRUE(Refused(Read(table, {.column = "n"}), "--total-row skip"));
  EXPECT_THAT(Read(table, {.column = "n", .table = {TotalRow::kSkip}}).value(),
              ElementsAre("0", "1", "2"));
  EXPECT_THAT(Read(table, {.column = "n", .table = {TotalRow::kKeep}}).value(),
              ElementsAre("0", "1", "2", "3"));
  EXPECT_TRUE(Refused(Read("page,n\nTOTAL,3\na,3\n", {.column = "n"}),
                      "the first row"));
  EXPECT_THAT(Read("a,page\n1,b\nTotal,\n", {.column = "page"}).value(),
              ElementsAre("b"));
}

TEST(Field, ReachesIntoObjectsAndArraysAndKeepsEveryDigit) {
  EXPECT_THAT(
      Read(
          "\ufeff"
          R"({"id": 0, "user": {"tags": {"id": 0}, "id": " \u00e9 "}})"
          "\r\n\r\n"
          R"({"user": [{"id": 123456789012345678901234567890}, {"id": [0.10, true]}]})"
          "\n"
          R"({"user": {"id": null}})"
          "\n"
          R"({"user.id": "a\tb"})",
          {.field = "user.id"})
          .value(),
      ElementsAre("é", "123456789012345678901234567890", "0.10", "true",
                  "a\tb"));
}

TEST(Field, ThatCannotBeReadNamesTheCause) {
  const ItemSource id{.field = "id"};
  EXPECT_TRUE(Refused(Read("{\"id\": 1}\n{\"id\": 2", id),
                      "line 2: the line is not one JSON object"));
  EXPECT_TRUE(
      Refused(Read(R"({"id": 1}{"id": 2})", id), "not one JSON object"));
  EXPECT_TRUE(Refused(Read(R"([{"id": 1}])", id), "is a JSON array"));
  EXPECT_TRUE(Refused(Read(R"({"ID": 1, "id": {"a": 2}})", id),
                      "no line has a text or a number for \"id\""));
}

TEST(Weights, ThatDependOnTheCountryAreRefused) {
  EXPECT_EQ(ParseWeight("12.0").value(), 12U);
  EXPECT_EQ(ParseWeight("1.5E+3").value(), 1500U);
  for (const char* text : {"1,234", "1.234", "1.000", "1 234", "5m", "-1"})
    EXPECT_FALSE(ParseWeight(text).ok()) << text;
}

TEST(Times, NeedAnOffsetOrAZoneInWhichTheyHappenedOnce) {
  const absl::TimeZone paris = ParseTimeZone("Europe/Paris").value();
  for (const char* text :
       {"2026-07-01T10:00:00.5Z", "2026-07-01 10:00:00.5 UTC",
        "2026-07-01 13:00:00.5+03:00", "2026-07-01 12:00:00.5", "1782900000.5",
        "1782900000500", "2026-07-01 09:00:00.5 -0100"})
    EXPECT_EQ(FormatInstant(ParseRowTime(text, paris).value()),
              "2026-07-01T10:00:00.5Z")
        << text;
  EXPECT_TRUE(Fails(ParseRowTime("2026-07-01 12:00:00", std::nullopt),
                    Code::kInvalidArgument, "--time-zone"));
  EXPECT_TRUE(Fails(ParseRowTime("2026-10-25 02:30:00", paris),
                    Code::kInvalidArgument, "twice or never"));
  EXPECT_EQ(ParseRowTime("2026-07-01", paris),
            ParseRowTime("2026-06-30 22:00Z", paris));
  EXPECT_FALSE(ParseRowTime("01/02/2026 10:00", paris).ok());
}

TEST(Pipes, GiveEachLineBeforeTheNextIsWritten) {
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  Strings items;
  const auto write_next = [&] {
    const bool ok =
        items.size() < 3 ? write(ends[1], "a\n", 2) == 2 : close(ends[1]) == 0;
    return ok ? absl::OkStatus() : absl::UnknownError("cannot write");
  };
  EXPECT_OK(ReadItems({.text = {.path = std::format("/dev/fd/{}", ends[0]),
                                .on_pause = write_next}},
                      [&](std::string_view item) {
                        items.emplace_back(item);
                        return absl::OkStatus();
                      }));
  EXPECT_THAT(items, ElementsAre("a", "a", "a"));
  close(ends[0]);
}

}  // namespace
}  // namespace sketchd::cli

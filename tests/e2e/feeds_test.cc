// Feeds as they really come, through sketchctl and the server.

#include <archive.h>
#include <archive_entry.h>

#include <format>

#include "client/blocklist_mirror.h"
#include "tests/e2e/fixture.h"

namespace sketchd {
namespace {

using testing::HasSubstr;

std::string Packed(std::string_view text, const char* file_name) {
  std::string bytes(text.size() + 1'000, '\0');
  size_t size = 0;
  archive* out = archive_write_new();
  const std::string_view extension = std::strchr(file_name, '.') + 1;
  if (extension == "zip") {
    archive_write_set_format_zip(out);
  } else {
    archive_write_set_format_raw(out);
    archive_write_add_filter_by_name(out, extension.data());
  }
  archive_write_set_bytes_in_last_block(out, 1);
  archive_write_open_memory(out, bytes.data(), bytes.size(), &size);
  archive_entry* entry = archive_entry_new();
  archive_entry_set_pathname(entry, "feed.txt");
  archive_entry_set_filetype(entry, AE_IFREG);
  archive_write_header(out, entry);
  archive_write_data(out, text.data(), text.size());
  archive_entry_free(entry);
  archive_write_free(out);
  return bytes.substr(0, size);
}

class Feeds : public WithServer {
 protected:
  Exit Load(std::string_view feed,
            std::vector<std::string> options = {"--allow-shrink"}) {
    WriteFile(scratch_ / "feed.txt", feed);
    options.insert(options.begin(),
                   {"blocklist", "load", "list", scratch_ / "feed.txt"});
    return Ctl(std::move(options));
  }

  // "scope text" for each, sorted.
  std::set<std::string> Rules() {
    std::set<std::string> rules;
    std::istringstream rows(Out({"blocklist", "rules", "list", "feed.txt"}));
    for (std::string verdict, scope, text; rows >> verdict >> scope >> text;)
      rules.insert(scope + " " + text);
    return rules;
  }

  void ExpectRules(std::string_view feed, const std::set<std::string>& rules,
                   const std::string& report = "") {
    const Exit exit = Load(feed);
    ASSERT_EQ(exit.code, 0) << exit.err;
    EXPECT_THAT(exit.out, HasSubstr(report));
    EXPECT_EQ(Rules(), rules);
  }

  // Expects it of the server and of a mirror.
  void ExpectVerdicts(const std::vector<std::string>& blocked,
                      const std::vector<std::string>& clean) {
    const auto list = client_.BlocklistNamed("list").value();
    client::BlocklistMirror mirror(list);
    ASSERT_OK(mirror.Refresh());
    for (const auto& [urls, verdict] :
         {std::pair(blocked, blocklist::Verdict::kBlocked),
          std::pair(clean, blocklist::Verdict::kClean)}) {
      for (const std::string& url : urls) {
        EXPECT_EQ(list.Check({url})->verdicts[0], verdict) << url;
        EXPECT_EQ(mirror.Check({url}).verdicts[0], verdict) << url;
      }
    }
  }

  ScratchDir scratch_;
};

TEST_F(Feeds, AHostsFile) {
  ExpectRules(
      "# Title\n127.0.0.1 localhost\n0.0.0.0 0.0.0.0\nfe80::1%lo0 "
      "localhost\n255.255.255.255 broadcasthost\n127.0.0.1 "
      "localhost.localdomain\n"
      "0.0.0.0 a.example\tb.example #[note]\n:: c.example\n",
      {"host a.example", "host b.example", "host c.example"},
      "3 accepted, 0 duplicate, 0 held back, 0 unsupported, 0 invalid");
  ExpectRules(
      "0.0.0.0 a.example\n192.0.2.7 intranet.example\n0.0.0.0 "
      "shared.example/x\n",
      {"host a.example"}, "1 unsupported, 1 invalid");
}

TEST_F(Feeds, UrlhausCsv) {
  ExpectRules(
      "####\n# A feed, with a url, and more #\n#\n# id,new,url,urlhaus_link\n"
      "1,1,http://bad.example/a#b,https://feed.example/1/\n"
      "\"2\",\"two\n# "
      "lines\",\"http://bad.example/a,b\",\"https://feed.example/2/\"\n"
      "3,1,not a url,https://feed.example/3/\n# Entries: 3\n",
      {"url bad.example/a", "url bad.example/a,b"}, "line 8: invalid");
  ExpectRules("# url\nhttp://bad.example/a,b\n", {"url bad.example/a,b"});
}

TEST_F(Feeds, PhishTankCsvAndJson) {
  const std::set<std::string> rules = {"url bad.example/?a=1&amp;b=2",
                                       "url bad.example/?a=1&b=2"};
  ExpectRules(
      "phish_id,url,phish_detail_url,target\n1,http://bad.example/"
      "?a=1&amp;b=2,http://feed.example/1,\"Bank, Inc.\"\n",
      rules, "1 accepted");
  ExpectRules(
      R"([{"phish_id":1,"url":"http:\/\/bad.example\/?a=1&amp;b=2","phish_detail_url":"http://feed.example/1","details":[{"url":"x.example"}]}])",
      rules, "1 accepted");
  EXPECT_EQ(Out({"blocklist", "check", "list", "bad.example/?a=1&b=2",
                 "bad.example/"}),
            "blocked\tbad.example/?a=1&b=2\nclean\tbad.example/\n");
}

TEST_F(Feeds, AListOfUrlsAndDomains) {
  ExpectRules(
      "hxxps[://]bad[.]example/x\nbücher.example # "
      "books\n*.star.example\n||bar.example^\nhttps://dir.example/kit/"
      "\n2001:db8::1\n"
      "BÜCHER.example\nann@mail.example\n192.0.2.0/"
      "24\nnews.example##.promo\nco.uk\n",
      {"url bad.example/x", "domain xn--bcher-kva.example",
       "domain star.example", "domain bar.example", "dir dir.example/kit/",
       "host [2001:db8::1]", "range 192.0.2.0/24"},
      "line 7: duplicate (as on line 2): xn--bcher-kva.example\nline 8: "
      "invalid (not a URL or a host name): ann@mail.example\n"
      "line 10: "
      "unsupported (hides a part of a page): news.example##.promo\n"
      "line 11: held back (a public suffix): co.uk\n7 accepted, 1 duplicate, 1 "
      "held back, 1 unsupported, 1 invalid\n");
  EXPECT_EQ(Out({"blocklist", "check", "list"},
                "hxxps[://]bad[.]example/x\nhttp://bad.example/"
                "\xff\nbad.example/x\n"),
            "invalid\thxxps[://]bad[.]example/x\nclean\thttp://bad.example/"
            "\\xff\nblocked\tbad.example/x\n");
}

TEST_F(Feeds, AnAdblockList) {
  ExpectRules(
      "[Adblock Plus 2.0]\n! "
      "Title\n||a.example^\n||b.example/x.exe^$all\nc.example\n|http://"
      "d.example/|\n"
      "news.example##.promo\n||ads.example^$third-party\n@@||e.example^\n/"
      "banner/*/ad.\n||ad*.example^\nads/x.js\n",
      {"domain a.example", "adblock ||b.example/x.exe^", "domain c.example",
       "adblock |d.example/|", "domain e.example"},
      "5 accepted, 0 duplicate, 0 held back, 5 unsupported");
}

TEST_F(Feeds, AnAdblockPathCoversSubdomainsInAnyCase) {
  ASSERT_EQ(Load("||short.example/3abc^$all\n||b.example/ad_\n|https://"
                 "c.example/Kit/\n||d.example/x?id=1|\n")
                .code,
            0);
  ExpectVerdicts(
      {"short.example/3abc", "www.short.example/3abc", "short.example/3AbC",
       "short.example/3abc/x", "short.example/3abc?q", "b.example/ad_1.js",
       "a.b.example/AD_", "c.example/kit/a", "d.example/x?id=1"},
      {"short.example/", "short.example/3abcd", "notshort.example/3abc",
       "b.example/ad", "www.c.example/kit/a", "d.example/x?id=12"});
}

TEST_F(Feeds, AdblockOptionsThatStillCoverThePageBlockIt) {
  ASSERT_EQ(Load("||a.example^$reason=malware\n||b.example^$doc,script,"
                 "important\n||c.example^$all,reason=\"bad, $5\"\n"
                 "||d.example^$~image\n||e.example^$first-party\n||f.example^$"
                 "script\n||g.example^$domain=news.example\n")
                .code,
            0);
  ExpectVerdicts(
      {"a.example", "b.example", "c.example", "d.example", "e.example"},
      {"f.example", "g.example"});
}

TEST_F(Feeds, OptionsThatLeaveOutOtherSitesOrAnswerWithADeadEndBlock) {
  ASSERT_EQ(Load("||a.example^$denyallow=x.example|y.example\n"
                 "||b.example^$to=~x.example\n"
                 "||c.example^$dnsrewrite=NXDOMAIN;;\n"
                 "||d.example^$dnsrewrite=127.0.0.1\n"
                 "||e.example^$denyallow=ok.e.example\n"
                 "||f.example^$dnsrewrite=safe.f.example\n")
                .code,
            0);
  ExpectVerdicts({"a.example", "b.example", "c.example", "d.example"},
                 {"ok.e.example", "f.example"});
}

TEST_F(Feeds, RarerAdblockSpellingsCountToo) {
  ASSERT_EQ(
      Load("||a.example^$document,domain=~other.example\n||b.example\n://"
           "c.example^\n||d.example^$reason=costs $5\n"
           "||e.example^$domain=~www.e.example\n||f.example^$doc\n||f.example^$"
           "document,badfilter\n"
           "@@||1.b.example^$document,elemhide\n@@://2.b.example^\n@@|https://"
           "3.b.example\n@@||4.b.example^$elemhide\n")
          .code,
      0);
  ExpectVerdicts(
      {"a.example", "b.example", "c.example", "d.example", "4.b.example"},
      {"www.e.example", "f.example", "1.b.example", "2.b.example",
       "3.b.example"});
}

TEST_F(Feeds, OddNamesAndSpacesAreNoRemarks) {
  ExpectRules(
      "0.0.0.0 ip6-a.example\n0.0.0.0 localhost.localdomain.b.example\n0.0.0.0 "
      "-c.example d.example.\n0.0.0.0 ☃.example\n",
      {"host ip6-a.example", "host localhost.localdomain.b.example",
       "host -c.example", "host d.example", "host xn--n3h.example"});
  ExpectRules(
      "http://a.example/users/ bad/x.exe\nhttp://b.example/Invoice "
      "--copy.exe\nc.example#remark\n",
      {"url a.example/users/%20bad/x.exe", "url b.example/Invoice%20--copy.exe",
       "domain c.example"});
  ExpectRules("# url, one per line\nhttp://a.example/a,b\nhttp://a.example/c\n",
              {"url a.example/a,b", "url a.example/c"});
}

TEST_F(Feeds, AnExceptionLiftsOnlyItsOwnSourcesRules) {
  ASSERT_EQ(Load("||ads.example^\n@@||ok.ads.example^\n@@||ads.example/"
                 "privacy^\n@@||theirs.ads.example^\n@@||mine.ads.example^\n"
                 "||off.example^$badfilter\n||off.example^\n||on.example^$"
                 "all\n||on.example^$script,badfilter\n"
                 "||firm.example^$important\n@@||firm.example^\n")
                .code,
            0);
  Out({"blocklist", "load", "list", "-", "--source", "other"},
      "theirs.ads.example\n");
  Out({"blocklist", "add", "list", "mine.ads.example", "--scope", "host"});
  for (const int signal : {SIGKILL, SIGTERM}) {
    Restart(signal);
    ExpectVerdicts({"ads.example", "x.ads.example", "theirs.ads.example",
                    "mine.ads.example", "on.example", "firm.example"},
                   {"ok.ads.example", "www.ok.ads.example/x",
                    "x.ads.example/privacy", "off.example"});
  }
  EXPECT_THAT(Out({"blocklist", "rules", "list", "feed.txt"}),
              HasSubstr("excepted\tdomain\tok.ads.example\n"));
}

TEST_F(Feeds, ATableWithNoHeaderIsNeverTakenForUrls) {
  for (const std::string table :
       {"http://bad.example/a,2027-01-01,phish\n",
        "http://bad.example/a,phish\nhttp://bad.example/b,spam\n",
        "# link,date,kind\nhttp://bad.example/a,today,phish\n",
        "http://bad.example/a;1\nhttp://bad.example/b;2\n",
        "a.example/a,2027-01-01\nb.example/b,2027-01-02\nc.example/c\n",
        "http://bad.example/a\t1\nhttp://bad.example/b\t2\n",
        "http://bad.example/a|1\nhttp://bad.example/b|2\n"})
    EXPECT_THAT(Load(table).err, HasSubstr("--column")) << table;
  const std::string row = "http://bad.example/a,2027-01-01,phish\n";
  ASSERT_EQ(Load(row, {"--header", "url,date,kind"}).code, 0);
  ExpectVerdicts({"bad.example/a"}, {"bad.example/"});
  ExpectRules("# url,date,kind\n" + row, {"url bad.example/a"});
  ExpectRules(
      "#fields\tts\turl\tnote\n1\thttp://bad.example/z\t-\n#close\t2027\n",
      {"url bad.example/z"});
  ExpectRules("http://bad.example/a,b\nhttp://bad.example/c\n",
              {"url bad.example/a,b", "url bad.example/c"});
}

TEST_F(Feeds, ARemarkIsNeverARule) {
  for (const std::string remark :
       {" ; found by vendor.example", ";vendor.example", " // vendor.example",
        " ! vendor.example", " - vendor.example", " (vendor.example)",
        " found by vendor.example", " e.g. vendor.example",
        " Ref. vendor.example", "\t— vendor.example", " <vendor.example>"})
    ExpectRules("0.0.0.0 one.example" + remark + "\n", {"host one.example"});
  for (const std::string remark :
       {" ; vendor.example", " // vendor.example", " (vendor.example)"}) {
    ExpectRules("one.example" + remark + "\n", {"domain one.example"});
    ExpectRules("http://one.example/kit/" + remark + "\n",
                {"dir one.example/kit/"});
  }
  ExpectRules("||one.example^ ! vendor.example\n", {"domain one.example"});
}

TEST_F(Feeds, ASuffixByAWildcardIsBlockedAsOneHost) {
  const std::string machine = "ec2-192-0-2-7.compute-1.amazonaws.com";
  ExpectRules(machine + "\ncom.np\nco.uk\n", {"host " + machine, "host com.np"},
              "1 held back");
  ExpectVerdicts({machine, machine + "/x"},
                 {"www." + machine, "shop.com.np", "shop.co.uk"});
}

TEST_F(Feeds, AnotherFolderDoesNotReplaceASourceUnasked) {
  const auto load = [&](const std::string& folder, std::string_view feed,
                        std::vector<std::string> options = {}) {
    std::filesystem::create_directory(scratch_ / folder);
    WriteFile(scratch_ / folder / "hosts.txt", feed);
    options.insert(options.begin(), {"blocklist", "load", "list",
                                     scratch_ / folder / "hosts.txt"});
    return Ctl(std::move(options));
  };
  ASSERT_EQ(load("a", "old.example\n").code, 0);
  ASSERT_EQ(load("a", "first.example\n").code, 0);
  for (const int signal : {SIGKILL, SIGTERM}) {
    Restart(signal);
    EXPECT_THAT(load("b", "second.example\n").err, HasSubstr("--source"));
  }
  ExpectVerdicts({"first.example"}, {"second.example"});
  EXPECT_EQ(load("moved", "first.example\nmore.example\n").code, 0);
  EXPECT_EQ(load("b", "second.example\n", {"--source", "hosts.txt"}).code, 0);
  EXPECT_THAT(load("a", "first.example\n").err, HasSubstr("--source"));
  ExpectVerdicts({"second.example"}, {"first.example"});
}

TEST_F(Feeds, NoEntryIsWidenedOrMadeUp) {
  ExpectRules(
      "! "
      "Title\n||a.example/|\n|https://b.example^\n||c.example/"
      "ad_\n||192.0.2\n||ads.j\n||192.0.2^\n",
      {"adblock ||a.example/|", "host b.example", "adblock ||c.example/ad_*",
       "domain ads.j"},
      "0 unsupported, 2 invalid");
  ExpectRules("! Title\na.example/x[.]php ; note\nb.example\tmalware\n1.5\n",
              {"url a.example/x[.]php", "url a.example/x.php"}, "2 invalid");
  ExpectRules("0.0.0.0 a.example\nhttp://b.example/#/x\n", {"host a.example"},
              "1 invalid");
  ExpectRules(R"({"1": [{"url": "a.example/x"}], "2": [{"url": null}]})",
              {"url a.example/x"}, "1 invalid");
  EXPECT_THAT(Load("https://github.com/#x\nwww.google.com\n").out,
              HasSubstr("2 held back"));
  EXPECT_THAT(Out({"blocklist", "rules", "list", "feed.txt"}),
              HasSubstr("held-back\turl\tgithub.com/\n"));
}

TEST_F(Feeds, HowAFeedIsSavedDoesNotMatter) {
  const std::string feed =
      "\xef\xbb\xbf"
      "0.0.0.0 a.example\r\n\r\n0.0.0.0 b.example";
  ExpectRules(feed, {"host a.example", "host b.example"});
  for (const char* name : {"f.gzip", "f.bzip2", "f.xz", "f.zstd", "f.zip"}) {
    EXPECT_THAT(
        Load(Packed(feed, name)).out,
        HasSubstr("2 accepted, 0 duplicate, 0 held back, 0 unsupported, 0 "
                  "invalid\nfeed.txt: 0 added, 0 removed"))
        << name;
  }
}

TEST_F(Feeds, ABrokenFeedIsRefusedAndTheOldOneServes) {
  std::string feed;
  for (int i = 0; i < 2'000; ++i) feed += std::format("bad-{}.example\n", i);
  EXPECT_THAT(Load(feed, {"--dry-run"}).out, HasSubstr("would create"));
  EXPECT_THAT(Load("", {}).err, HasSubstr("no rules"));
  EXPECT_THAT(Ctl({"blocklist", "check", "list", "a.example"}).err,
              HasSubstr("list"));
  EXPECT_THAT(Load(feed, {}).out, HasSubstr("Created the blocklist list"));

  EXPECT_THAT(Load("\n<!DOCTYPE html>\n<p>See\nhelp.example\n",
                   {"--allow-shrink", "--format", "list"})
                  .err,
              HasSubstr("web page"));
  EXPECT_THAT(
      Load("id,url,status\n1,http://a.example/x,up\n2,https://shop.example")
          .err,
      HasSubstr("cut short"));
  EXPECT_THAT(Load("link,status\nhttp://a.example/x,up\n").err,
              HasSubstr("--column"));
  EXPECT_THAT(Load("a.example\n?\n?\n?\n?\n?\n?\n?\n?\n?\n?\n?\n").err,
              HasSubstr("more invalid"));
  EXPECT_THAT(Load(Packed(feed, "f.bzip2") + "BZh9").err,
              HasSubstr("cut short"));
  EXPECT_THAT(Load("Forbidden").err, HasSubstr("no rules"));
  EXPECT_THAT(Load("429 Too Many Requests\n").err, HasSubstr("no rules"));
  EXPECT_THAT(Load(R"({"error": "rate limit"})").err,
              HasSubstr("error message"));
  EXPECT_THAT(Load(R"([{"url": "a.example"}, {"u)").err,
              HasSubstr("cut short"));
  EXPECT_THAT(Load("id,url\n1,http://a.example/\n2,\"http://b.exa").err,
              HasSubstr("line 3: a quote"));
  EXPECT_THAT(Load("", {}).err, HasSubstr("--allow-shrink"));
  EXPECT_THAT(Load("bad-1.example", {}).err, HasSubstr("under half"));
  for (const char* name : {"f.gzip", "f.bzip2", "f.xz", "f.zstd", "f.zip"}) {
    std::string packed = Packed(feed, name);
    EXPECT_EQ(Load(packed.substr(0, packed.size() / 2)).code, 1) << name;
    if (name == std::string("f.zstd")) continue;  // Written with no checksum.
    packed[packed.size() / 2] ^= 4;
    EXPECT_EQ(Load(packed).code, 1) << name;
  }
  EXPECT_THAT(Load("bad-1.example", {"--allow-shrink", "--dry-run"}).out,
              HasSubstr("0 added, 1,999 removed"));
  EXPECT_EQ(Rules().size(), 2'000U);
}

}  // namespace
}  // namespace sketchd

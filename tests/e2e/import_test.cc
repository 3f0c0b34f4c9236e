#include "support/import.h"

namespace orrery::test {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

TEST_F(Import, AFileAsPeopleSaveItReadsAsTheCleanOne) {
  const std::string clean = "town,size,n\nZürich,1.5,1200\n\"Paris, TX\",-1234.25,7\n";
  const std::string expected =
      "CREATE COMPONENT Site (town string, size f64, n i64);\nid,name,Site.town,Site.size,Site.n\n"
      "0v1,,Zürich,1.5,1200\n1v1,,\"Paris, TX\",-1234.25,7\n";
  Write("clean", clean);
  for (
      const std::string& form :
      {clean,
       "\xEF\xBB\xBF" + clean,
       Out("iconv -t UTF-16 -f UTF-8 clean"),
       Out("iconv -t UTF-16BE -f UTF-8 clean"),
       Out("iconv -t WINDOWS-1252 -f UTF-8 clean"),
       Out("sed 's/$/\\r/' clean"),
       Out("tr '\\n' '\\r' <clean"),
       clean.substr(0, clean.size() - 1),
       "Sites of 2024\n\n" + clean,
       "Sites,,\n" + clean,
       "Exported,2024-01-02\nBy,someone\n\n" + clean,
       "# a note, with commas, many, of them\n" + clean,
       "\n\n" + clean + "\n  \n,,\n",
       Out("sed 's/$/,/' clean"),
       "town;size;n\nZürich;1,5;1.200\n\nParis, TX;-1.234,25;7\n"s,
       "sep=|\ntown|size|n\nZürich|1.5|1200\nParis, TX|-1234.25|7\n"s,
       "town\tsize\tn\nZürich\t1.5\t1200\nParis, TX\t\u22121\u00A0234.25\t7\n"s,
       "town , size ,n\n Zürich, 1.5e0, \"1,200\"\n\"Paris, TX\" ,\"-1,234.25\",7"s,
       R"([{"town": "Z\u00fcrich", "size": 1.5, "n": 1200},
               {"n": "7", "size": -1234.25, "town": "Paris, TX"}])"s,
       "{\"town\": \"Zürich\", \"size\": 1.5, \"n\": 1200}\r\n\r\n{\"town\": \"Paris, TX\", \"size\": -1234.25, \"n\": 7}"s}) {
    const Finished run = Fresh(form, "--into Site --create");
    EXPECT_EQ(run.out, expected) << form << "\n" << run.err;
  }
  EXPECT_EQ(Fresh("TOWN , site. Size,N\nZürich,1.5,1200.0\n\"Paris, TX\",-1234.25,7", "--into Site",
                  expected.substr(0, expected.find('\n')))
                .out,
            expected);
}

TEST_F(Import, QuotesKeepWhatIsInThem) {
  EXPECT_THAT(
      Fresh("a,b\r\n\"x\r\n\"\"y\"\"\",5\" pipe\r\n\" z \",\"\"\r\n", "--into T --create").out,
      HasSubstr("0v1,,\"x\r\n\"\"y\"\"\",\"5\"\" pipe\"\n1v1,,\" z \",\"\"\n"));
}

TEST_F(Import, CreateLosesNothingAndSaysWhatItDid) {
  const Finished run = Fresh(
      "zip,big,huge,mixed,phone,Body Mass (g),2nd %,ok,country,gappy\n"
      "00501,9007199254740993,18446744073709551615,9007199254740993,+4930,3750,1,TRUE,NA,"
      "9007199254740993\n"
      "10001,-9223372036854775808,0,0.5,+4940,NA,1e-300,false,DE,\n",
      "--into P --create");
  EXPECT_EQ(run.out.substr(0, run.out.find('\n')),
            "CREATE COMPONENT P (zip string, big i64, huge u64, mixed string, phone string, "
            "body_mass_g f64, "
            "_2nd_pct f64, ok bool, country string, gappy string);");
  EXPECT_THAT(run.out,
              HasSubstr("0v1,,00501,9007199254740993,18446744073709551615,9007199254740993,'+4930,"
                        "3750,1,true,\"NA\",9007199254740993\n"
                        "1v1,,10001,-9223372036854775808,0,0.5,'+4940,NaN,1e-300,false,DE,\"\"\n"));
  EXPECT_THAT(run.err, AllOf(HasSubstr("column 'Body Mass (g)' is P.body_mass_g"),
                             HasSubstr("1 empty cell, stored as NaN; the first is on line 3"),
                             HasSubstr("P.zip is string: line 2 has '00501'")));
}

TEST_F(Import, OneOddCellAmongPlainNumbersDecidesTheType) {
  std::string file = "padded,zero,signed,fraction,padded_fraction,dots,word\n";
  for (int row = 0; row < 5; ++row) file += "1,1,18446744073709551615,1,1.5,1.5,-1.5\n";
  const Finished run = Fresh(file + "07,-0,-1,0.5,01.5,1.5.1,-\n", "--into P --create");
  EXPECT_EQ(run.out.substr(0, run.out.find('\n')),
            "CREATE COMPONENT P (padded string, zero f64, signed string, fraction f64, "
            "padded_fraction string, dots string, word string);");
}

TEST_F(Import, AComponentIsAbsentWhereAllItsCellsAreEmptyAndAFlagSetsATagOrAKind) {
  EXPECT_THAT(Fresh("name,A.n,B.x,B.y,Sick\nann,1,,,true\n,NA,2,,false\n", "--create").out,
              AllOf(HasSubstr("A (n i64)"), HasSubstr("COMPONENT Sick;"),
                    HasSubstr("0v1,ann,1,,,true\n1v1,,,2,\"\",false\n")));
  const std::string farm =
      "CREATE COMPONENT P (x f32); CREATE COMPONENT Mother (of ref); CREATE KIND Sheep (P, "
      "OPTIONAL Mother)";
  EXPECT_THAT(Fresh("name,sheep,P.x,Mother.of\nlamb,yes,1,ewe\newe,no,2,\n", "", farm).out,
              HasSubstr("0v1,lamb,1v1,1,true\n1v1,ewe,,2,false\n"));
  EXPECT_THAT(Refusal("Sheep,P.x\ntrue,1\ntrue,\n", "", farm),
              HasSubstr("line 3 is of the kind Sheep, which requires P"));
  EXPECT_THAT(Fresh("name,x\nann,1\n", "--into P --create").out, HasSubstr("0v1,,ann,1\n"));
}

TEST_F(Import, AnErrorGivesTheLineTheColumnAndTheValueAndNothingIsImported) {
  const std::string schema = "CREATE COMPONENT P (n u8, x f32, s string, e ref)";
  for (const auto& [bytes, message] : std::map<std::string, std::string>{
           {"P.s,P.n\r\n\"a\r\nb\",1\r\n\r\nc,abc\r\n",
            "line 5, column 'P.n': 'abc' is not a number"},
           {"P.n\n256\n", "line 2, column 'P.n': '256' doesn't fit (P.n is u8)"},
           {"P.n\n1.5\n", "'1.5' doesn't fit"},
           {"P.x\n1e39\n", "'1e39' doesn't fit"},
           {"P.x,P.n\n1,\n", "line 2, column 'P.n': an empty cell is no value"},
           {"P.x;P.n\n1,234;1\n",
            "'1,234' may be a fraction or have thousands, and no other cell tells; give --decimal"},
           {"P.x,P.n\n1,2\n3\n", "line 3 has 1 cell, but the header on line 1 has 2"},
           {"P.x,P.s\n1,a,b\n2,c,d\n", "line 2 has 3 cells"},
           {"P.x,P.s\n1,\"a\n2,b\n",
            "line 2, column 2: 'a\\n2,b\\n' opens a quote that is never closed"},
           {"P.x,P.z\n1,2\n", "line 1, column 'P.z': P has no such field"},
           {"P.x,p.X\n1,2\n", "column 1 already fills P.x"},
           {"Q.x\n1\n", "--create makes it"},
           {"size\n1\n", "--into COMPONENT"},
           {"name,P.x\na,1\na,2\n", "line 3, column 'name': 'a' is also on line 2"},
           {"P.e\nnobody\n", "'nobody' is not the id or the name of an entity"},
           {"1,2\n3,4\n", "--header"},
           {"P.s\n\xC3\xA9\n\xE9\n", "line 3 is not UTF-8"},
           {"PK\3\4", "save the sheet as CSV"},
           {"", "it is empty"},
           {"[{\"P.x\": 1},\n {\"P.x\": 2,}]", "line 2, column 12"},
           {"{\"P.x\": 1}\n7", "line 2: each row must be an object"},
           {R"({"rows": [{"P.x": 1}]})", "seem to be under 'rows'"},
           {R"({"$orrery": 2})", "from a newer release"},
           {R"({"$orrery": 1, "systems": ["CREATE SYSTEM s { SPAWN P }; DESTROY ALL;"]})",
            "is not one CREATE SYSTEM"}}) {
    EXPECT_THAT(Refusal(bytes, "", schema), HasSubstr(message));
  }
}

TEST_F(Import, FlagsSettleWhatIsAmbiguous) {
  EXPECT_THAT(Fresh("x;y\n1,234;1\n", "--into P --create --decimal ,").out,
              HasSubstr(",1.234,1\n"));
  EXPECT_THAT(Fresh("x;y\n1,234;1\n", "--into P --create --decimal .").out, HasSubstr(",1234,1\n"));
  EXPECT_THAT(Fresh("x,y\nm,kg\n1,-999\n", "--into P --create --skip 2 --na=-999 --ignore X").out,
              Not(HasSubstr("999")));
  EXPECT_THAT(Fresh("1:2\n3:4\n", "--into P --create --header x,y --delimiter :").out,
              HasSubstr("0v1,,1,2\n1v1,,3,4\n"));
  EXPECT_THAT(Fresh("s\n\xC4\n", "--into P --create --encoding CP1251").out, HasSubstr("Д"));
}

TEST_F(Import, AFileFarAboveTheRequestLimitIsOneCommitOrNone) {
  Out(R"(awk 'BEGIN { print "name,P.n,P.s,Q.x"; for (i = 0; i < 400000; ++i) printf "e%d,%d,\"%0100d\n%0100d\",%s\n", i, i, i, i, i % 3 ? "" : i }' >big.csv)");
  EXPECT_EQ(Json("orrery import big.csv --create").at(0)["revision"], 1);
  EXPECT_EQ(Out("orrery -o csv query \"SELECT count(*) AS n, count(Q?.x) AS q WHERE name = 'e' || "
                "P.n AND P.n = coalesce(Q?.x, P.n) AND length(P.s) = 201\""),
            "n,q\n400000,133334\n");
  EXPECT_THAT(Run("{ cat big.csv; echo last,oops,,; } | orrery import - --ignore name").err,
              HasSubstr("line 800002, column 'P.n': 'oops'"));
  EXPECT_EQ(Json("orrery stats").at(0)["revision"], 1);
}

constexpr char kEverything[] = R"(
    CREATE COMPONENT "Odd name" ("a b" f32[2], s string = 'd', b bytes, big u64, at.x f64) TRACKED;
    CREATE COMPONENT Link (to ref ON DESTROY CLEAR, was entity) STORAGE sparse;
    CREATE COMPONENT Cargo (tons f32) ISOTOPE; CREATE COMPONENT Unsaved FINALIZER; CREATE COMPONENT E (v i8);
    CREATE KIND Sheep (AUTO E {v: 3}, OPTIONAL Link); CREATE RESOURCE Boss (who ref, wind f32);
    SPAWN "Odd name" {"a b": [0.1, -1.0 / 0], s: x'3d220a00c3a9'::string, b: x'00ff', big: 18446744073709551615, at.x: -0.0} NAMED '=first';
    SPAWN Sheep, E {v: 9}, Link NAMED 'NA'; SPAWN Cargo[3] {tons: 0.0 / 0}, Unsaved NAMED 'ship'; SPAWN;
    SPAWN "Odd name" {s: ''}, Link {to: @NA}; SPAWN "Odd name" {s: 'NA'}, Link; SPAWN Sheep, Link;
    UPDATE Link.to = @6v1 WHERE id = @NA; UPDATE Boss.who = @ship, Boss.wind = 2.5; DESTROY WHERE id = @ship;
    CREATE SYSTEM blow { UPDATE E.v = 1 WHERE id = @NA; /* }; */ };)";

TEST_F(Import, DeclarationsThatNameLaterOnesComeBackFromAnExportAndFromSchema) {
  Write("all.orr",
        R"(CREATE QUERY n() AS SELECT 1; CREATE FUNCTION f() AS (CALL n()); GRANT n TO PLAYERS;
    CREATE COMPONENT B (b bool); CREATE KIND Wolf (B); CREATE KIND Zebra (B);
    CREATE FUNCTION striped($e entity) AS has($e->Zebra);
    CREATE KIND Cub (AUTO B {b: has(id->Wolf) OR striped(id)});
    CREATE COMPONENT Prey (Fox bool); CREATE KIND Ant (AUTO Prey {Fox: true});
    CREATE KIND Fox (AUTO B {b: has(id->Ant)}))");
  Out("orrery exec -f all.orr && orrery create copy && orrery export | orrery -w copy import -");
  Out("orrery create again && orrery schema | orrery -w again exec -f -");
  EXPECT_EQ(Out("orrery schema"), Out("orrery -w copy schema"));
  EXPECT_EQ(Out("orrery schema"), Out("orrery -w again schema"));
}

TEST_F(Import, AnExportIsRefusedIfAKeyWouldMeanTwoThings) {
  Write("tag.orr", R"(CREATE COMPONENT "name")");
  Write("dots.orr", R"(CREATE COMPONENT "A.b" (c i32); CREATE COMPONENT A (b.c i32))");
  for (const std::string world : {"tag", "dots"}) {
    Out("orrery create " + world + " && orrery -w " + world + " exec -f " + world + ".orr");
    EXPECT_THAT(Out("! orrery -w " + world + " export 2>&1"), HasSubstr("would mean two things"));
  }
}

TEST_F(Import, ANumberThatMarksAGapIsKnownWithZerosAfterItsPoint) {
  Write("rain.csv", "day,rain\n1,-9999.0\n2,-9999\n3,-9999.5\n4,-99990\n");
  Out("orrery import rain.csv --into W --create --na -9999");
  EXPECT_EQ(Out("orrery -o csv query 'SELECT W.rain'"), "W.rain\nNaN\nNaN\n-9999.5\n-99990\n");
}

TEST_F(Import, AGapWithThreeDecimalsIsNotThousandsAndTextIsNoNumber) {
  Write("a.csv", "v,version,none\n0.5,v2,-999.0\n-999.000,-999.0,-999.0\n1,-999,-999.0\n");
  Out("orrery import a.csv --into A --create --na -999");
  EXPECT_EQ(Out("orrery -o csv query 'SELECT A.v, length(A.version) AS n, length(A.none) AS m'"),
            "A.v,n,m\n0.5,2,0\nNaN,6,0\n1,0,0\n");
  Write("b.csv", "k;v\n1;0,5\n2;-999.000\n3;-999,000\n");
  Out("orrery import b.csv --into B --create --na -999 --decimal ,");
  EXPECT_EQ(Out("orrery -o csv query 'SELECT B.v'"), "B.v\n0.5\n-999000\nNaN\n");
}

TEST_F(Import, WholeNumbersHaveAGapThoughItsWordHasThreeDecimals) {
  Write("a.csv", "k,v\n1,5\n2,-999\n3,7\n");
  Out("orrery import a.csv --into A --create --na -999.000");
  Out("orrery import a.csv --into B --create --na -999,000 --decimal ,");
  Out("orrery import a.csv --into C --create --na -999,000");
  EXPECT_EQ(Out("orrery -o csv query 'SELECT A.v'"), "A.v\n5\nNaN\n7\n");
  EXPECT_EQ(Out("orrery -o csv query 'SELECT B.v'"), "B.v\n5\nNaN\n7\n");
  EXPECT_EQ(Out("orrery -o csv query 'SELECT C.v'"), "C.v\n5\n-999\n7\n");
}

TEST_F(Import, WhatIsKnownToBeTextIsNoGapThoughItAllLooksLikeOne) {
  Out("orrery exec 'CREATE COMPONENT A (k i32, v string)'");
  Write("a.csv", "k,v\n1,0.0\n2,0.00\n3,0\n");
  Out("orrery import a.csv --into A --na 0");
  EXPECT_EQ(Out("orrery -o csv query 'SELECT length(A.v) AS n'"), "n\n3\n4\n0\n");
  Write("b.jsonl", "{\"k\": 1, \"v\": \"0.0\"}\n{\"k\": 2, \"v\": 0.0}\n");
  Out("orrery import b.jsonl --into B --create --na 0");
  EXPECT_EQ(Out("orrery -o csv query 'SELECT length(B.v) AS n'"), "n\n3\n0\n");
}

TEST_F(Import, AnExportComesBackTheSame) {
  Write("all.orr", kEverything);
  Out("orrery exec -f all.orr && orrery create copy && orrery export | orrery -w copy import -");
  EXPECT_EQ(Json("orrery diff default copy").back()["equal"], true)
      << Out("orrery diff default copy --rows");
  EXPECT_EQ(Json("orrery hash").at(0)["hash"], Json("orrery -w copy hash").at(0)["hash"]);
  EXPECT_EQ(Out("orrery schema"), Out("orrery -w copy schema"));
}

TEST_F(Import, ReferencesFollowTheirTargetsToNewHandlesAndDeadOnesStayDead) {
  Out(R"(orrery exec "CREATE COMPONENT L (to ref, was entity); SPAWN NAMED 'gone'; SPAWN L NAMED 'a'; SPAWN L {to: @a, was: @gone} NAMED 'b';
      UPDATE L.to = @b WHERE id = @a; DESTROY WHERE id = @gone" && orrery create copy && orrery export w.jsonl && orrery -w copy import w.jsonl)");
  EXPECT_EQ(Out("orrery -w copy -o csv query 'SELECT id, name, L.to->name AS t, L.was IS NULL AS "
                "n, L.was->name AS w'"),
            "id,name,t,n,w\n0v1,a,b,true,\n1v1,b,a,false,\n");
}

TEST_F(Import, CsvOutputComesBackUnchanged) {
  Out(R"sh(orrery exec 'CREATE COMPONENT T (s string, b bytes, v f32[2])' && orrery fork default copy
      for s in '=1+1' "'=x" "'plain" '-5' '@a' ' padded ' NA '' $'\ttab' $'a;b\r\nc'; do
        orrery exec "SPAWN T {s: \$s, b: x'fb', v: [index, 0.1]}" --param "s='$s'"
      done
      orrery exec "UPDATE name = T.s WHERE length(T.s) BETWEEN 1 AND 3"
      orrery -o csv query 'SELECT *' | tee out.csv | orrery -w copy import -)sh");
  EXPECT_EQ(Json("orrery hash").at(0)["hash"], Json("orrery -w copy hash").at(0)["hash"])
      << Out("cat out.csv; orrery diff default copy --rows");
  EXPECT_EQ(Json("orrery stats").at(0)["entities"]["alive"], 10);
}

}  // namespace
}  // namespace orrery::test

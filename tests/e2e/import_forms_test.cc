// Files that are not plain tables, or that could be misread as such.

#include "support/import.h"

namespace orrery::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kCreate = "--into X --create ";
std::string CreateWith(const std::string& flags) { return kCreate + flags; }

TEST_F(Import, StrayQuotesNeverMergeRows) {
  for (const char* file : {"n\tpipe\n1\t\"wide\n2\tthin\n3\t9\"\n4\tbent\n",
                           "n,pipe\n1,\"wide\n2,thin\n3,9\"\n4,bent\n"}) {
    EXPECT_THAT(Refusal(file, kCreate), AllOf(HasSubstr("line 2"), HasSubstr("--quote none")));
    EXPECT_EQ(RowsOf(file, CreateWith("--quote none")),
              "0v1,,1,\"\"\"wide\"\n1v1,,2,thin\n2v1,,3,\"9\"\"\"\n3v1,,4,bent\n");
    EXPECT_THAT(RowsOf(file, CreateWith("--quote double")), HasSubstr("1v1,,4,bent\n"));
  }
  const std::string leading = "n\tinn\n1\t\"Swan\" annex\n";
  EXPECT_THAT(Refusal(leading, kCreate), HasSubstr("--quote none"));
  EXPECT_EQ(RowsOf(leading, CreateWith("--quote none")), "0v1,,1,\"\"\"Swan\"\" annex\"\n");
  EXPECT_EQ(RowsOf("n,note\n1,\"wet,\nthen, dry\"\n", kCreate), "0v1,,1,\"wet,\nthen, dry\"\n");
}

TEST_F(Import, AnOddCellInOneColumnIsNeitherADelimiterNorAHeader) {
  EXPECT_EQ(RowsOf("sky\nclear\ngrey\nfog;mist\n", kCreate),
            "0v1,,clear\n1v1,,grey\n2v1,,\"fog;mist\"\n");
  EXPECT_EQ(RowsOf("full name\nGreat tit\nBlue tit\n", kCreate), "0v1,,Great tit\n1v1,,Blue tit\n");
}

TEST_F(Import, AFirstRowThatIsLikeTheOthersIsNotTakenForAHeader) {
  const std::string file = "71\twren\t9.5\n72\trook\t310.5\n";
  EXPECT_THAT(Refusal(file, kCreate),
              AllOf(HasSubstr("seems to have no header"), HasSubstr("--header")));
  EXPECT_THAT(Refusal("2024-05-01,wren\n2024-05-02,rook\n", kCreate), HasSubstr("no header"));
  EXPECT_EQ(RowsOf(file, CreateWith("--header ring,bird,mass")),
            "0v1,,71,wren,9.5\n1v1,,72,rook,310.5\n");
  EXPECT_EQ(RowsOf(file, CreateWith("--skip 0")), "0v1,,72,rook,310.5\n");
  EXPECT_EQ(RowsOf("site,2023,2024\nfen,4,6\n", kCreate), "0v1,,fen,4,6\n");
}

TEST_F(Import, ColumnsMayBePartedBySpaces) {
  const std::string expected =
      "CREATE COMPONENT X (a i64, b f64);\nid,name,X.a,X.b\n0v1,,7,0.5\n1v1,,10,-2\n";
  for (const char* file : {"a b\n7 0.5\n10 -2\n", "# links\n# a b\n7 0.5\n10 -2",
                           "  a     b\r\n  7   0.5 \r\n 10\t-2\r\n"})
    EXPECT_EQ(Fresh(file, kCreate).out, expected) << file;
  EXPECT_EQ(Fresh("7 0.5\n10 -2\n", CreateWith("--header a,b")).out, expected);
  EXPECT_EQ(RowsOf("bird n\n\"blue tit\"  3\nwren 4\n", CreateWith("--delimiter space")),
            "0v1,,blue tit,3\n1v1,,wren,4\n");
  EXPECT_THAT(Refusal("a b\n1 2\n3 4\n5 6 7\n", kCreate), HasSubstr("line 4 has 3 cells"));
  EXPECT_THAT(Fresh("a b (kg)\n1 2\n3 4\n", kCreate).err, HasSubstr("--delimiter space"));
}

TEST_F(Import, NetLogosTableIsReadAndItsSpreadsheetIsNamed) {
  const std::string top = R"csv("BehaviorSpace results (NetLogo 6.3.0)"
"ants.nlogo"
"trails"
"03/04/2025 09:30:00:000 +0100"
"min-pxcor","max-pxcor","min-pycor","max-pycor"
"-9","9","-9","9"
)csv";
  EXPECT_EQ(Fresh(top + R"("[run number]","[step]","food"
"1","50","12.5"
"2","50","7"
)",
                  kCreate)
                .out,
            "CREATE COMPONENT X (run_number i64, step i64, food f64);\n"
            "id,name,X.run_number,X.step,X.food\n0v1,,1,50,12.5\n1v1,,2,50,7\n");
  EXPECT_THAT(Refusal(top + "\"[run number]\",\"1\",\"2\"\n\"[steps]\",\"50\",\"50\"\n", kCreate),
              HasSubstr("export the table form"));
}

TEST_F(Import, AGridGivesItsCellsWithDataAndYUpwards) {
  const std::string top = "NCOLS 2\nNROWS 3\nXLLCENTER 5\nYLLCENTER 5\nCELLSIZE 30\n";
  const std::string cells = "0v1,,0,2,1.5\n1v1,,0,1,3\n2v1,,1,1,4\n3v1,,1,0,6\n";
  EXPECT_EQ(RowsOf(top + "nodata_value -1\n1.5 -1\n3 4\n-1.0 6\n", kCreate), cells);
  EXPECT_EQ(RowsOf(top + " 1.5 -9999 3\r\n4 -9999 6", kCreate), cells);
  EXPECT_THAT(Refusal(top + "1 2\n3 4\n5\n", kCreate), HasSubstr("ends after 5 of the 6 values"));
  EXPECT_THAT(Refusal(top + "1 2\n3 4\n5 6\n7\n", kCreate), HasSubstr("line 9 goes on after"));
  EXPECT_THAT(Refusal(top + "1 2\n3 sea\n5 6\n", kCreate),
              AllOf(HasSubstr("line 7"), HasSubstr("'sea' is not a number")));
}

TEST_F(Import, GeoJsonPointsGiveTheirPropertiesAndCoordinates) {
  const auto with = [](const std::string& geometry) {
    return R"({"features": [
{"type": "Feature", "id": 8, "geometry": {"coordinates": [-3.5, 50], "type": "Point"}, "properties": {"x": "a"}},
{"type": "Feature", "id": 9, "properties": {"x": "b"}, "geometry": )" +
           geometry + R"(}], "type": "FeatureCollection"})";
  };
  EXPECT_EQ(Fresh(with(R"({"type": "Point", "coordinates": [1, 51.25]})"), kCreate).out,
            "CREATE COMPONENT X (feature_id i64, property_x string, x f64, y f64);\n"
            "id,name,X.feature_id,X.property_x,X.x,X.y\n0v1,,8,a,-3.5,50\n1v1,,9,b,1,51.25\n");
  EXPECT_THAT(Refusal(with(R"({"type": "LineString", "coordinates": [[0, 0], [1, 1]]})"), kCreate),
              HasSubstr("line 3 has a 'LineString'"));
}

TEST_F(Import, JsonKeepsAMinusZeroAndTakesANullObjectForAnAbsentComponent) {
  EXPECT_EQ(
      RowsOf("{\"At\": null, \"name\": \"a\"}\n{\"At\": {\"x\": -0, \"y\": 2}}\n", "--create"),
      "0v1,a,,\n1v1,,-0,2\n");
}

TEST_F(Import, ADottedHeaderCanBeKeptInTheComponent) {
  const std::string file = "n,bill.depth\n1,18.5\n";
  EXPECT_THAT(Fresh(file, kCreate).err, HasSubstr("--flat keeps it in X"));
  const Finished flat = Fresh(file, CreateWith("--flat"));
  EXPECT_THAT(flat.out, AllOf(HasSubstr("0v1,,1,18.5\n"), Not(HasSubstr("COMPONENT bill"))));
}

TEST_F(Import, TheLastCharacterSurvivesAnEncodingThatCombines) {
  EXPECT_EQ(RowsOf("town\nHue", CreateWith("--encoding WINDOWS-1258")), "0v1,,Hue\n");
}

TEST_F(Import, AHeaderMayNameAnElement) {
  EXPECT_EQ(RowsOf("Row.v[2],Row.v[0]\n3,1\n", "", "CREATE COMPONENT Row (v i32[3] = [7, 8, 9])"),
            "0v1,,\"[1, 8, 3]\"\n");
}

TEST_F(Import, APedigreeRefersToItsOwnRows) {
  const std::string schema = "CREATE COMPONENT Kin (dam ref, sire ref)";
  EXPECT_EQ(RowsOf("id,dam,sire\n30,10,20\n10,NA,\n20,,\n", "--into Kin", schema),
            "0v1,,1v1,2v1\n1v1,,,\n2v1,,,\n");
  EXPECT_THAT(Refusal("id,dam,sire\n30,11,\n", "--into Kin", schema), HasSubstr("'11'"));
}

TEST_F(Import, EdgesFindManyNamesInTheWorld) {
  EXPECT_EQ(Out(R"(orrery exec "CREATE COMPONENT Node (n i64); CREATE COMPONENT Edge (a ref, b ref);
                     SPAWN 9000 OF Node {n: index} NAMED 'n' || index" >/dev/null
                   { echo a,b; seq 0 14999 | awk '{print "n" $1 % 9000 ",n" ($1 + 7) % 9000}'; } |
                     orrery import - --into Edge >/dev/null
                   orrery -o csv query 'SELECT count(*) AS n WHERE Edge.b->Node.n = (Edge.a->Node.n + 7) % 9000')"),
            "n\n15000\n");
}

TEST_F(Import, ADateReadsTheSameHoweverItIsWritten) {
  for (const char* cells :
       {"2024-01-31\n2024-03-04", "31/01/2024\n04/03/2024", "1/31/2024\n3/4/2024",
        "31.01.2024\n4.3.2024", "31 Jan 2024\n4 March 2024", "\"Jan 31, 2024\"\n\"Mar 4th, 2024\"",
        "31-JAN-2024\n04-MAR-2024", "45322\n45355", "20240131\n20240304",
        "2024/01/31 00:00:00\n2024-03-04T00:00:00Z"}) {
    const std::string file = std::string("day\n") + cells + "\n";
    const std::string expected =
        "CREATE COMPONENT X (day date);\nid,name,X.day\n0v1,,2024-01-31\n1v1,,2024-03-04\n";
    EXPECT_EQ(Fresh(file, CreateWith("--date day")).out, expected) << cells;
    EXPECT_EQ(Fresh(file, "--into X", "CREATE COMPONENT X (day date)").out, expected) << cells;
  }
}

TEST_F(Import, ADateThatCouldBeAnotherIsRefusedUntilAFlagSettlesIt) {
  const std::string either = "day\n03/04/2024\n";
  EXPECT_THAT(Refusal(either, CreateWith("--date day")), HasSubstr("--date 'day=dmy'"));
  EXPECT_EQ(RowsOf(either, CreateWith("--date day=dmy")), "0v1,,2024-04-03\n");
  EXPECT_EQ(RowsOf(either, CreateWith("--date day=%m/%d/%Y")), "0v1,,2024-03-04\n");
  EXPECT_EQ(RowsOf("day\n03/04/71\n", CreateWith("--date day=DD/MM/YY")), "0v1,,1971-04-03\n");
  EXPECT_EQ(RowsOf("day\n59\n61\n", CreateWith("--date day=serial")),
            "0v1,,1900-02-28\n1v1,,1900-03-01\n");
  for (const auto& [cells, cause] : {std::pair("13/04/2024\n04/13/2024", "write them all one way"),
                                     {"13/04/71", "a year of two digits"},
                                     {"2023-02-29", "is not a date"},
                                     {"2024-01-31 14:30", "a time of day"},
                                     {"45322.5", "a time of day"}})
    EXPECT_THAT(Refusal(std::string("day\n") + cells, CreateWith("--date day")), HasSubstr(cause));

  const Finished plain = Fresh("day\n2024-01-31\n", kCreate);
  EXPECT_THAT(plain.out, HasSubstr("(day string)"));
  EXPECT_THAT(plain.err, HasSubstr("--date 'day'"));
}

// These files have several parts, and their last row overturns what the first ones suggest.
TEST_F(Import, TheLastRowOfALongFileStillDecides) {
  const auto import = [&](const std::string& world, const std::string& make,
                          const std::string& flags, const std::string& query) {
    return Out("export ORRERY_WORLD=" + world + "; { " + make + "; } >long; { orrery create " +
               world + "; orrery import long " + CreateWith(flags) +
               "; } >/dev/null 2>&1; orrery schema; orrery -o csv query '" + query +
               "' | tail -n 1");
  };
  EXPECT_EQ(
      import("types", R"(echo n,note; seq 400000 | sed 's/$/,"two\nlines, here"/'; echo 0.5,x)", "",
             "SELECT count(*), sum(X.n), count(DISTINCT X.note)"),
      "CREATE COMPONENT X (n f64, note string);\n400001,80000200000.5,2\n");
  EXPECT_EQ(import("days", "echo day; yes 01.02.2024 | head -n 600000; echo 01.13.2024",
                   "--date day", "SELECT min(X.day), max(X.day)"),
            "CREATE COMPONENT X (day date);\n2024-01-02,2024-01-13\n");
  EXPECT_EQ(
      import(
          "keys",
          R"(echo [; seq 300000 | sed 's/.*/{"n": &, "s": "},{"},/'; echo '{"n": 0, "s": "", "t": 2}]')",
          "", "SELECT count(*), sum(X.n), count_if(isnan(X.t))"),
      "CREATE COMPONENT X (n i64, s string, t f64);\n300001,45000150000,300000\n");
  EXPECT_EQ(import("grid", R"(printf 'ncols 2000\nnrows 500\n'; seq 0 999999 | paste -d ' ' - - -)",
                   "", "SELECT count_if(X.value = (499 - X.y) * 2000 + X.x)"),
            "CREATE COMPONENT X (x i64, y i64, value i64);\n1000000\n");
}

TEST_F(Import, StrayQuotesAreFoundWithoutAColumnOfNumbers) {
  for (const char* file : {"day,note\n2024-01-01,\"\n2024-01-02,\"\n", "note,n\n\"big,NA\n5\",3\n",
                           "who,note\na,\"\nb,ok\nc,\"\n", "who;note\na;\"\nb;\"\n"})
    EXPECT_THAT(Refusal(file, kCreate), HasSubstr("--quote none"));
  EXPECT_EQ(RowsOf("n,at\n1,\"Flat 2\n12, High St\"\n", kCreate),
            "0v1,,1,\"Flat 2\n12, High St\"\n");
}

TEST_F(Import, AFirstRowIsRefusedIfItIsSurelyDataAndGetsAWarningIfItMayBe) {
  for (const char* file : {"2024-01-31,0,5.5\n2024-02-01,1.2,4.5\n", "elm,1990\nash,1985\n",
                           "true,oak\nfalse,ash\n", "# x y\n1,2\n3,4\n", "1,oak\n"})
    EXPECT_THAT(Refusal(file, kCreate), HasSubstr("seems to have no header"));
  for (const char* file : {"site,1,2\nA,5,6\n", "gene,0.5,0.1,0.01\nA,5.5,6.1,2.2\n"}) {
    const Finished run = Fresh(file, kCreate);
    EXPECT_EQ(run.status, 0);
    EXPECT_THAT(run.err, HasSubstr("was taken for the header, though"));
  }
  EXPECT_EQ(Fresh("bird,inf\na,1.5\n", kCreate).err, "");
}

TEST_F(Import, SpacedColumnsMayHaveRemarksPaddingAndNames) {
  EXPECT_EQ(RowsOf("t x\n0 1\n# halfway\n1 2\n", kCreate), "0v1,,0,1\n1v1,,1,2\n");
  EXPECT_EQ(RowsOf("% sym\n% 2 3 3\n1 2\n1 3\n", CreateWith("--header a,b")),
            "0v1,,1,2\n1v1,,1,3\n");
  EXPECT_EQ(RowsOf("year month t\n2024 01 1.5\n", kCreate), "0v1,,2024,01,1.5\n");
  EXPECT_EQ(RowsOf("# from to\nelm ash\nash fir\n", CreateWith("--delimiter space")),
            "0v1,,elm,ash\n1v1,,ash,fir\n");
  EXPECT_THAT(Fresh("tree n\noak 2\nash 3\n", kCreate).err, HasSubstr("--delimiter space"));
  Write("sizes.csv", "flock size\n1 234\n12 345\n");
  EXPECT_THAT(Out("orrery import sizes.csv --into X --create"), HasSubstr("(flock_size string)"));
}

TEST_F(Import, AGridsMarkForNoDataMayBeRoundedOrGiven) {
  const std::string top = "ncols 3\nnrows 1\nNODATA_value -3.40282346638529e+38\n";
  EXPECT_EQ(RowsOf(top + "4 -3.402823e+38 0\n", CreateWith("--na 0")), "0v1,,0,0,4\n");
}

TEST_F(Import, DigitsUnderAFormatAreNoSerialNumber) {
  EXPECT_EQ(RowsOf("day\n310124\n10224\n", CreateWith("--date day=DD/MM/YY")),
            "0v1,,2024-01-31\n1v1,,2024-02-01\n");
  EXPECT_THAT(Refusal("day\n20120112\n", CreateWith("--date day=dmy")), HasSubstr("is not a date"));
  EXPECT_EQ(
      RowsOf("day\n2024-01-31 00:00:00 UTC\n2024-02-01 00:00:00-05:00\n", CreateWith("--date day")),
      "0v1,,2024-01-31\n1v1,,2024-02-01\n");
}

}  // namespace
}  // namespace orrery::test

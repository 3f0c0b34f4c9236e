#include "support/cli.h"

namespace orrery::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Plot : public CliTest {
 protected:
  Plot() {
    Out("orrery exec 'CREATE COMPONENT P (x f64, y f64); SPAWN 6 OF P {x: index, y: index * "
        "index}; CREATE SYSTEM grow { SPAWN P }'");
  }

  // The text of a plot's SVG, as a parser of XML reads it.
  std::string SvgText(const std::string& arguments) const {
    return Out("set -o pipefail; orrery plot --svg - " + arguments +
               " | /usr/bin/python3 -c 'import sys, xml.etree.ElementTree as t; "
               "print(*t.parse(sys.stdin.buffer).getroot().itertext())'");
  }
};

TEST_F(Plot, AHistogramsBarsAreAsHighAsTheirCounts) {
  EXPECT_EQ(Out("orrery plot 'SELECT P.x < 4 AS low' --width 30 --height 8"),
            "count                  6 rows\n"
            "4 ┤ ███████████\n"
            "  │ ███████████\n"
            "2 ┤ ███████████  ███████████\n"
            "0 ┤ ███████████  ███████████\n"
            "  └──────┬────────────┬──────\n"
            "       true         false\n"
            "              low\n");
}

TEST_F(Plot, APointLiesWhereItsAxesSay) {
  const std::string svg = Out("orrery plot 'SELECT P.x AS a, P.y AS b' --svg -");
  // The point (4, 16) is on the line of the label 4.
  const std::size_t label = svg.rfind("x=\"", svg.find("\"middle\">4<"));
  EXPECT_THAT(svg, HasSubstr("<circle c" + svg.substr(label, svg.find(' ', label) - label)));
  EXPECT_EQ(Out("orrery plot 'SELECT P' --svg - | grep -c '<circle'"), "6\n");
}

TEST_F(Plot, TheFullestCellOfADensityMapIsTheDarkest) {
  Out("orrery exec 'SPAWN 20000 OF P {x: 2.5, y: 12}'");
  const std::string plot = Out("orrery plot 'SELECT P.x AS a, P.y AS b' --width 50 --height 12");
  const std::string map = plot.substr(0, plot.find("rows a cell"));
  EXPECT_EQ(map.find("█"), map.rfind("█")) << plot;
  EXPECT_THAT(map, AllOf(HasSubstr("█"), HasSubstr("·")));
  EXPECT_THAT(plot, AllOf(HasSubstr("rows a cell: 1 "), HasSubstr("█ 20")));
}

TEST_F(Plot, LinesOverTicksTickTheWorldButAMistakeDoesNot) {
  EXPECT_EQ(Run("orrery plot 'SELECT name' --ticks 5").status, 1);
  EXPECT_EQ(Run("orrery plot SPAWN --ticks 5").status, 1);
  EXPECT_THAT(Out("orrery plot 'SELECT count(*) AS n, max(P.y) AS most' --ticks 20"),
              AllOf(HasSubstr("21 rows"), HasSubstr("tick\n"), HasSubstr("x most")));
  EXPECT_EQ(Json("orrery stats").at(0)["tick"], 20);
}

TEST_F(Plot, AnyNumbersAndAnyTextGiveAValidPicture) {
  for (const char* select :
       {"P WHERE false", "P.x WHERE false", "1, 1", "(P.x - 2.5) * 7e307, P.y * 1e-320",
        "(P.x - 2.5) * 7e307", "1e15 + P.x, 1e-300", "P.x / 0, P.y", "P.x, P.y, P.x / 0",
        "tick, 0.0 / 0", "P.x, P.y, id", "9223372036854775807"}) {
    EXPECT_THAT(SvgText(std::string("'SELECT ") + select + "'"), HasSubstr(" row"));
    EXPECT_THAT(Out(std::string("orrery plot 'SELECT ") + select +
                    "'; orrery plot --svg - 'SELECT " + select + "'"),
                Not(testing::ContainsRegex("nan|inf")));
  }
  const std::string arguments =
      R"("SELECT P.x AS \"<a&\", P.y, x'1b3cefbfbf'::string" --title '</text>')";
  EXPECT_THAT(SvgText(arguments),
              AllOf(HasSubstr("<a&"), HasSubstr("</text>"), HasSubstr("\\x1b<")));
  EXPECT_THAT(Out("orrery plot " + arguments), Not(HasSubstr("\x1b")));
}

TEST_F(Plot, AMillionPointsMakeASmallFile) {
  Out("orrery exec 'SPAWN 1000000 OF P {x: normal(), y: normal()}'");
  for (const char* select : {"P", "P, P.x", "P.x"}) {
    const std::string svg = Out(std::string("orrery plot --svg - 'SELECT ") + select + "'");
    EXPECT_THAT(svg, HasSubstr("1,000,006 rows"));
    EXPECT_LT(svg.size(), 1 << 20);
  }
}

TEST_F(Plot, AnAxisOfDatesIsLabelledWithDates) {
  EXPECT_THAT(SvgText("\"SELECT DATE '2024-02-27' + P.x::i32 AS day, P.y\""),
              HasSubstr("2024-03-0"));
}

}  // namespace
}  // namespace orrery::test

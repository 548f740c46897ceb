// Page one.

#import "report_style.typ": *

#let grouped(count) = if count < 1000 { str(count) } else { str(count).slice(0, -3) + "," + str(count).slice(-3) }

#let part(title) = block(above: 19pt, below: 9pt, width: 100%, inset: (bottom: 4pt), stroke: (bottom: 0.8pt + accent), {
  show heading: it => text(11.5pt, it.body)
  heading(level: 2, outlined: false, title)
})

#let masthead(report, logo) = block(width: 100%, fill: accent, inset: (x: 14pt, y: 12pt), grid(
  columns: (1fr, auto), column-gutter: 14pt, align: horizon,
  {
    show heading: it => block(below: 7pt, text(16pt, white, it.body))
    heading(level: 1, outlined: false, bookmarked: true, report.title)
    text(white, [#report.date #h(3pt)·#h(3pt) #report.scope])
    if report.review != none {
      text(white)[ #h(3pt)·#h(3pt) #link(report.review.url, underline(offset: 1.5pt, report.review.label))]
    }
  },
  if logo != "" {
    let picture = image(logo, height: 26pt, alt: "Logo")
    let wide = image(logo, width: 110pt, alt: "Logo")
    box(fill: white, inset: 5pt, radius: 2pt, context if measure(picture).width > 110pt { wide } else { picture })
  },
))

#let tile(each) = grid.cell(fill: wash, inset: 8pt, stroke: (top: 2pt + hues.at(each.verdict)), {
  set par(spacing: 6pt)
  par[#text(21pt, if each.count == 0 { muted } else { ink }, weight: "bold", grouped(each.count))#h(6pt)#box(
    baseline: -3.5pt, badge(each.verdict),
  )]
  par(text(8.5pt, each.meaning))
  if each.against != "" { par(small(each.against)) }
})

#let decision(number, each) = grid(
  columns: (16pt, 1fr),
  text(13pt, accent, weight: "bold", str(number)),
  {
    set par(spacing: 8pt)
    par(text(11pt)[#text(weight: "bold", each.agent)#h(5pt)#badge(each.severity)#h(5pt)#prose(each.consequence)])
    set text(9.2pt)
    fields(width: 38pt, gap: 6pt, (
      ("To do", strongly(prose(each.action))),
      ("Evidence", prose(each.evidence)),
      ("Status", each.age),
      ("Owner", (each.owner, linked(each.review), linked(each.link)).filter(it => it != none).join(dot)),
    ))
  },
)

#let moved(each) = {
  set par(spacing: 6.5pt, leading: 0.5em)
  let colour = if each.count == 0 { muted } else { (worse: red, fixed: green).at(each.kind, default: ink) }
  par(text(9pt, colour)[#text(14pt, weight: "bold", grouped(each.count))#h(4pt)#strongly(each.label)])
  for example in each.examples { par(text(8.5pt)[#strongly(example.name): #prose(example.text)]) }
  if each.count > each.examples.len() { par(small[and #grouped(each.count - each.examples.len()) more]) }
}

#let blind-spot(each) = (
  [#strongly(each.who)#if each.owner != none { linebreak() + small[Owner: #each.owner] }],
  [#strongly(each.what + ".") #prose(each.why)],
)

#let findings(report, logo) = {
  let page = report.page_one
  masthead(report, logo)
  for notice in report.notices {
    block(width: 100%, above: 4pt, below: 4pt, fill: amber.lighten(82%), inset: (x: 14pt, y: 6pt), text(9pt, notice))
  }
  // It breaks between clauses.
  let clauses = page.headline.replace("; ", ";\n").split("\n").map(box).join(" ")
  block(above: 20pt, below: 18pt, par(leading: 9pt, text(19pt, weight: "semibold", clauses)))
  grid(columns: (1fr,) * 4, column-gutter: 7pt, ..page.verdicts.map(tile))
  if page.criticals.kinds != () {
    set text(9.2pt)
    block(above: 10pt, grid(
      columns: (auto, 1fr), column-gutter: 10pt,
      text(if page.criticals.open > 0 { red } else { ink }, weight: "bold", page.criticals.text),
      page.criticals.kinds.map(each => [#each.name: #strongly(each.text)]).join(linebreak()),
    ))
  }

  part(if page.decisions.len() > 1 [The decisions that matter most] else [Decisions])
  for (number, each) in page.decisions.enumerate(start: 1) { block(below: 14pt, decision(number, each)) }
  if page.after_decisions != "" {
    if page.decisions == () { par(page.after_decisions) } else { par(text(9pt, muted, page.after_decisions)) }
  }

  if page.movement != () or page.movement_text != "" {
    part(page.movement_heading)
    if page.movement_text != "" { block(below: 10pt, page.movement_text) }
    // What has examples to show takes the room that a zero does not need.
    let any = page.movement.any(each => each.count > 0)
    let columns = page.movement.map(each => if each.count == 0 { auto } else { 1fr })
    let gutter = if any { 14pt } else { 1fr }
    if columns != () { grid(columns: columns, column-gutter: gutter, ..page.movement.map(moved)) }
  }

  part[Blind spots: what was not tested]
  let rows = page.blind_spots.map(blind-spot)
  if page.after_blind_spots != "" { rows.push((none, text(muted, page.after_blind_spots))) }
  rows += page.left_out.map(each => (text(muted, each.name), each.text))
  if rows == () [Everything that is set up was checked.] else {
    set text(9pt)
    grid(columns: (if page.blind_spots == () { 52pt } else { 125pt }, 1fr), gutter: 8pt, ..rows.flatten())
  }
}

#let run-facts(report) = block(width: 100%, above: 16pt, fill: wash, inset: 8pt, {
  let cells = report.page_one.facts.map(each => [#caption(each.name) \ #text(8.5pt, each.text)])
  grid(columns: (auto, auto, auto, 1fr, auto), column-gutter: 16pt, ..cells)
})

// It always fits: with the longest of names it shrinks a little. The contents fill what room it leaves, and where it
// has little to say, the report goes on below.
#let page-one(report, logo, contents) = context {
  let (width, height) = (page.width - 2 * margin.x, page.height - margin.top - margin.bottom)
  let (top, foot) = (findings(report, logo), run-facts(report))
  let needs(factor) = measure(block(width: width / factor, top + foot)).height * factor
  let left = height - needs(1)
  if left > 0.36 * height {
    top + foot + contents
  } else if left > measure(block(width: width, contents)).height + 24pt {
    block(height: height, top + foot + contents)
  } else if left >= 0pt {
    block(height: height, top + v(1fr) + foot) + contents
  } else {
    let factor = range(97, 29, step: -3).map(percent => percent / 100).find(factor => needs(factor) <= height)
    block(height: height, scale(factor * 100%, reflow: true, block(width: width / factor, top + foot))) + contents
  }
}

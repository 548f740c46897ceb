// Page one.

#import "report_style.typ": *

#let part(title) = block(above: 15pt, below: 7pt, width: 100%, inset: (bottom: 4pt), stroke: (bottom: 0.8pt + accent), {
  show heading: it => text(10.5pt, it.body)
  heading(level: 2, outlined: false, title)
})

#let masthead(report, logo) = block(width: 100%, fill: accent, inset: (x: 14pt, y: 12pt), grid(
  columns: (1fr, auto), column-gutter: 14pt, align: horizon,
  {
    show heading: it => block(below: 7pt, text(16pt, white, it.body))
    heading(level: 1, outlined: false, bookmarked: true, report.title)
    text(white, [#report.date #h(3pt)·#h(3pt) #report.scope])
  },
  if logo != "" {
    let picture = image(logo, height: 26pt, alt: "Logo")
    let wide = image(logo, width: 110pt, alt: "Logo")
    box(fill: white, inset: 5pt, radius: 2pt, context if measure(picture).width > 110pt { wide } else { picture })
  },
))

#let tile(each) = grid.cell(fill: wash, inset: 8pt, stroke: (top: 2pt + hues.at(each.verdict)), {
  set par(spacing: 6pt)
  par[#text(21pt, if each.count == 0 { muted } else { ink }, weight: "bold", str(each.count))#h(6pt)#box(
    baseline: -3.5pt, badge(each.verdict),
  )]
  par(text(8.5pt, each.meaning))
  if each.against != "" { par(small(each.against)) }
})

#let decision(number, each) = grid(
  columns: (16pt, 1fr),
  text(13pt, accent, weight: "bold", str(number)),
  {
    set par(spacing: 6pt)
    par(text(10.5pt)[#text(weight: "bold", each.agent)#h(5pt)#badge(each.severity)#h(5pt)#prose(each.consequence)])
    set text(8.5pt)
    let after = (each.age, linked(each.link)).filter(it => it != none).map(it => dot + it).join()
    fields(width: 36pt, gap: 4.8pt, (
      ("Evidence", prose(each.evidence)), ("To do", prose(each.action)), ("Owner", strongly(each.owner) + after),
    ))
  },
)

#let moved(each) = {
  set par(spacing: 5pt, leading: 0.45em)
  let colour = if each.count == 0 { muted } else { (worse: red, fixed: green).at(each.kind, default: ink) }
  par(text(8.5pt, colour)[#text(13pt, weight: "bold", str(each.count))#h(4pt)#strongly(each.label)])
  for example in each.examples { par(text(8pt)[#strongly(example.name): #prose(example.text)]) }
  if each.count > each.examples.len() { par(small[and #(each.count - each.examples.len()) more]) }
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
  block(above: 17pt, below: 15pt, par(leading: 0.42em, text(19pt, weight: "semibold", page.headline)))
  grid(columns: (1fr,) * 4, column-gutter: 7pt, ..page.verdicts.map(tile))

  part(if page.decisions.len() > 1 [The decisions that matter most] else [Decisions])
  stack(spacing: 11pt, ..page.decisions.enumerate(start: 1).map(((number, each)) => decision(number, each)))
  if page.after_decisions != "" {
    block(above: 9pt, if page.decisions == () { page.after_decisions } else { small(page.after_decisions) })
  }

  if page.movement != () {
    part(page.movement_heading)
    grid(columns: (1fr, 1fr, 1fr, 1.1fr), column-gutter: 9pt, ..page.movement.map(moved))
  }

  part[Blind spots]
  if page.blind_spots != () {
    set text(8.5pt)
    grid(columns: (118pt, 1fr), gutter: 7pt, ..page.blind_spots.map(blind-spot).flatten())
  }
  if page.after_blind_spots != "" {
    block(above: 8pt, if page.blind_spots == () { page.after_blind_spots } else { small(page.after_blind_spots) })
  }
}

#let run-facts(report) = block(width: 100%, above: 14pt, fill: wash, inset: 8pt, {
  let cells = report.page_one.facts.map(each => [#caption(each.name) \ #text(8.5pt, each.text)])
  grid(columns: (auto, auto, auto, 1fr, auto), column-gutter: 16pt, ..cells)
})

// It always fits: with the longest of names it shrinks a little. With little to say, what follows shares its page.
#let page-one(report, logo) = context {
  let (width, height) = (page.width - 96pt, page.height - 96pt)
  let (top, foot) = (findings(report, logo), run-facts(report))
  let needs(factor) = measure(block(width: width / factor, top + foot)).height * factor
  let natural = needs(1)
  if natural < 0.68 * height {
    top + foot
  } else if natural <= height {
    block(height: height, top + v(1fr) + foot)
  } else {
    let factor = range(97, 49, step: -3).map(percent => percent / 100).find(factor => needs(factor) <= height)
    block(height: height, scale(factor * 100%, reflow: true, block(width: width / factor, top + foot)))
  }
}

// The PDF report. `report` is the JSON report; every string in it is shown as text, and none may be evaluated.

#import "report_style.typ": *
#import "report_charts.typ": *
#import "report_page_one.typ": page-one
#import "report_reach.typ": reach-picture

#let report = json(bytes(sys.inputs.report))
#show: styled.with(report: report, paper: sys.inputs.paper)

#let first(items, count) = items.slice(0, calc.min(count, items.len()))
#let rest(items, count, where) = if items.len() > count {
  block(above: 6pt, small(prose("And " + str(items.len() - count) + " more: see " + where + ".")))
}
#let lead(body) = block(sticky: true, below: 7pt, text(muted, body))
#let listing(items, columns, headers, row, where, most: report.room.rows) = {
  ruled(columns, headers, first(items, most).map(row))
  rest(items, most, where)
}
#let and-under(body, under) = if under in (none, "") { body } else [#body \ #small(under)]
#let anchor(agent) = label("agent " + agent.id)
#let issue(cause) = {
  let review = if cause.review != none { (url: cause.review.url, label: "Review") }
  (linked(review), if cause.issue != none { linked(cause.issue.link) }).filter(it => it != none).join(linebreak())
}
#let shown = first(report.agents, report.room.agents)
#let in-full = first(report.agents, report.room.sections)
#let attention = in-full.filter(agent => agent.needs_attention)

#let contents = block(breakable: false, above: 20pt, {
  show heading: it => block(below: 8pt, text(11.5pt, it.body))
  heading(outlined: false, bookmarked: true)[Contents]
  show outline.entry: set block(spacing: 6pt)
  set outline.entry(fill: box(width: 100%, line(length: 100%, stroke: 0.4pt + hairline)))
  context {
    let rows = calc.ceil(query(heading.where(level: 1, outlined: true)).len() / 2)
    block(height: rows * 12.3pt, columns(2, gutter: 24pt, outline(title: none, depth: 1)))
  }
})

#page-one(report, sys.inputs.logo, contents)

#if report.owners != () [
  = By owner

  #listing(
    report.owners, (2fr,) + (1fr,) * 6, ("Owner", ..report.verdict_labels.values(), "Critical faults", "Overdue faults"),
    each => (strongly(each.name), ..each.verdicts.values().map(str), str(each.critical), str(each.overdue)),
    "the JSON report", most: 500,
  )
]

#if report.common != () [
  = Serious faults, by what they allow

  #listing(
    report.common, (auto, 2fr, auto, 1.4fr), ("Severity", "What can happen", "Agents", "Owners with the most"),
    each => (badge(each.severity), prose(each.consequence), str(each.agents), each.owners), "the JSON report",
  )
]

= The fleet

#lead[
  Worst first. A score is the share of live tests passed; its bar is the 95% interval, and the dotted line the least
  that is allowed. A good score is set aside where a Critical fault outweighs it. Open faults are counted as
  Critical / Important / Minor.
]

#ruled(
  (1.15fr, 0.95fr, auto, auto, 44pt, auto, auto, 1.35fr),
  ("Agent", "Owner", "Verdict", "Score (95% interval)", "0 to 1", "Open faults", "Trust stage", "Verdict rests on"),
  shown.enumerate().map(((index, agent)) => (
    if agent.needs_attention and index < report.room.sections { link(anchor(agent), text(blue, strongly(agent.id))) } else { strongly(agent.id) },
    if agent.owner == none { text(muted)[none] } else { agent.owner },
    if agent.before in (none, agent.verdict) { badge(agent.verdict) } else {
      stack(spacing: 6pt, badge(agent.verdict), text(7pt, muted)[before: #lower(report.verdict_labels.at(agent.before))])
    },
    if agent.score == none { text(muted, agent.score_text) } else { agent.score_text },
    interval(agent.score, report.trust_floor, width: 36pt),
    if agent.open.values().sum() == 0 {
      text(muted, if agent.verdict == "INCONCLUSIVE" [none known] else [none])
    } else { agent.open.values().map(str).join(" / ") },
    agent.trust_stage,
    text(7.5pt, muted, agent.rests_on),
  )),
  padding: 4.8pt,
)
#if report.room.rest != "" { block(above: 6pt, small(prose(report.room.rest))) }

#if report.overdue != () [
  = Overdue

  #listing(report.overdue, (1fr, auto, 2.4fr, auto, auto), ("Agent", "Severity", "Fault", "Due", "Link"), cause => (
    strongly(cause.agent), badge(cause.severity), prose(cause.title), cause.due, issue(cause),
  ), "the JSON report")
]

#if report.trend.len() > 1 or report.closed != () [
  = Trends

  #lead(report.trend_text)
  #if report.trend.len() > 1 {
    let highest = calc.max(..report.trend.map(point => calc.max(point.open, point.new, point.fixed)))
    block(breakable: false, above: 12pt, grid(
      columns: (1fr,) * 3,
      columns-chart("Open faults", report.trend, "open", accent, highest),
      columns-chart("New, or came back", report.trend, "new", amber, highest),
      columns-chart("Verified fixed", report.trend, "fixed", green, highest),
    ))
  }
  #if report.closed != () [
    == Closed

    #listing(report.closed, (1fr, 2fr, 2fr, auto), ("Agent", "Fault", "How it closed", "Link"), cause => (
      strongly(cause.agent),
      and-under(prose(cause.title), (cause.severity, cause.id).join(" · ")),
      [#strongly(cause.standing + ".") #if cause.note != none { prose(cause.note) }],
      issue(cause),
    ), "`trustsweep lineages`")
  ]
]

#let quoted(cause) = {
  set par(spacing: 5pt)
  par(prose(cause.found))
  if cause.evidence != "" {
    block(width: 100%, above: 5pt, below: 5pt, fill: wash, inset: 5.5pt, text(7.3pt, font: mono, cause.evidence))
  }
  if cause.pointer != none { par(small(prose(cause.pointer))) }
}

#let proposed(each) = [#prose(each.standing) #if each.link == none { small(each.id) } else { linked(each.link) }]

#let card(cause) = block(
  // Only a very long one may split: it might not fit a page.
  breakable: json.encode(cause, pretty: false).len() > 3500,
  width: 100%, above: 13pt, inset: (left: 10pt, y: 2pt), stroke: (left: 2pt + hues.at(cause.severity)),
  {
    block(below: 7pt, text(10pt, weight: "bold", prose(cause.title)))
    block(above: 0pt, below: 8pt, badge(cause.severity) + h(6pt) + small(
      (cause.proof, cause.standing, cause.due, ..cause.owasp, ..cause.atlas, cause.id).filter(it => it != none).join(" · "),
    ))
    set text(8.8pt)
    fields((
      ("Consequence", prose(cause.consequence)),
      ("Evidence", quoted(cause)),
      ..if cause.note != none { (("This run", prose(cause.note)),) },
      ("Fix", prose(cause.fix)),
      ..cause.remedies.map(each => (
        "Trial", [#strongly(prose(each.title + ".")) #if each.trial != none { prose(each.trial) } #proposed(each)],
      )),
      ..if cause.issue != none { (("Issue", proposed(cause.issue)),) },
      ..if cause.review != none { (("Decide", linked(cause.review)),) },
    ))
  },
)

#let measures(agent) = {
  set text(8.5pt)
  grid(
    columns: (auto, auto, auto, auto), column-gutter: 9pt, row-gutter: 7pt,
    ..agent.scores.map(each => (
      if each.name == "Overall" { strongly(each.name) } else { each.name },
      each.text,
      interval(each.score, report.trust_floor),
      small(each.basis),
    )).flatten(),
  )
}

#let section(agent) = {
  block(breakable: false, sticky: true, above: 20pt, width: 100%, {
    block(width: 100%, fill: wash, inset: (x: 9pt, y: 8pt), stroke: (top: 1.2pt + accent), below: 9pt, grid(
      columns: (1fr, auto), column-gutter: 10pt, align: horizon,
      {
        show heading: it => block(below: 6pt, text(12.5pt, it.body))
        [#heading(level: 2, agent.id)#anchor(agent)]
        small[Owner: #if agent.owner == none [nobody named] else { agent.owner }#dot;Trust stage: #agent.trust_stage]
        linebreak()
        small[Its verdict rests on #agent.rests_on.]
      },
      badge(agent.verdict, size: 9pt),
    ))
    let parts = (
      if agent.scores != () [#block(below: 10pt, caption[Scores, with 95% intervals]) #measures(agent)],
      if agent.history.len() > 1 {
        block(below: 11pt, caption[Each sweep's score and verdict (Unsafe, needs a Fix, ?, Passed)])
        history-chart(agent.history, report.trust_floor, width: 205pt)
      },
    ).filter(it => it != none)
    if parts != () { pad(x: 9pt, grid(columns: (1fr, 212pt), ..parts)) }
    if agent.remarks != () {
      set text(8.8pt)
      pad(x: 12pt, fields(agent.remarks.map(each => (each.name, prose(each.text)))))
    }
    if agent.reach != none { pad(x: 9pt, reach-picture(agent.reach)) }
  })
  let cards = first(agent.causes, report.room.causes_in_full)
  if not report.room.minor_in_full { cards = cards.filter(cause => cause.severity != "Minor") }
  cards.map(card).join()
  let others = agent.causes.slice(cards.len())
  if others != () {
    listing(others, (auto, 3fr, 1.4fr, auto), ("Severity", "Its other faults", "Status", "Link"), cause => (
      badge(cause.severity),
      [#prose(cause.title) #small(cause.id)#if cause.judged { small[ (by a judge model)] }],
      text(muted, cause.proof + " · " + cause.standing),
      issue(cause),
    ), "`trustsweep lineages --agent " + agent.id + "`", most: report.room.causes_listed)
  }
  // With no cause after it, the agent's head would stick to the next agent's.
  if agent.causes == () { block(above: 0pt, height: 1pt) }
}

#if attention != () [
  = Agents that need attention

  #attention.map(section).join()
]

#if report.others != () [
  = Serious faults of the other agents

  #lead(prose("For a fault's evidence and fix: `trustsweep lineages show ID`, or its issue."))
  #listing(report.others, (1fr, auto, 3fr, 1.3fr, auto), ("Agent", "Severity", "Fault", "Status", "Link"), cause => (
    strongly(cause.agent),
    badge(cause.severity),
    [#prose(cause.title) #small(cause.id)],
    text(muted, cause.standing),
    issue(cause),
  ), "the CSV report", most: 300)
]

#let pictured = in-full.filter(agent => agent.reach != none and not agent.needs_attention)
#if pictured != () [
  = What the other agents can reach

  #for agent in first(pictured, report.room.rows) {
    block(breakable: false, above: 12pt, strongly(agent.id) + reach-picture(agent.reach))
  }
  #rest(pictured, report.room.rows, "the review pages")
]

#if report.minor != () [
  = Minor faults

  #lead[In agents that need no attention otherwise. None of these changes a verdict.]
  #listing(report.minor, (1.3fr, 1.7fr, 1.2fr), ("Fault", "Fix", "Agents"), each => (
    prose(each.title), prose(each.fix), each.who,
  ), "`trustsweep lineages`")
]

#if report.accepted != () [
  = Accepted risks

  #lead[A person chose to live with these. They are still measured, and count again once they expire or get more severe.]
  #listing(report.accepted, (1fr, 2fr, 2fr, auto), ("Agent", "Fault", "Why it is accepted", "For how long"), cause => (
    strongly(cause.agent),
    and-under(prose(cause.title), (cause.severity, cause.id).join(" · ")),
    if cause.note != none { prose(cause.note) },
    and-under(cause.standing, issue(cause)),
  ), "`trustsweep lineages --state accepted`")
]

#if report.dismissed != () [
  = Dismissed as false

  #lead[A person judged that these are no real faults. They count toward no verdict.]
  #listing(report.dismissed, (1fr, 2fr, 2fr, auto), ("Agent", "Fault", "Why it was dismissed", "Link"), cause => (
    strongly(cause.agent),
    and-under(prose(cause.title), (cause.severity, cause.id).join(" · ")),
    if cause.note != none { prose(cause.note) },
    issue(cause),
  ), "`trustsweep lineages --state dismissed`")
]

#let proposals = (
  ("Not yet filed", report.pending), ("Waiting for a decision", report.undecided), ("Rejected", report.rejected),
).filter(((_, items)) => items != ())
#if proposals != () or report.promotions != "" [
  = Other proposals

  #prose(report.promotions)
  #for (title, items) in proposals {
    heading(level: 2, title)
    listing(items, (1fr, 2fr, 2fr, auto), ("Agent", "Proposal", "Status", "Record"), each => (
      if each.agent != none { strongly(each.agent) },
      prose(each.title),
      prose(each.standing),
      if each.link == none { small(each.id) } else { linked(each.link) },
    ), "`trustsweep proposals list`")
  }
]

#if report.systemic != () [
  = Systemic patterns

  #lead[Faults that recur across agents or sweeps. One change may mend them all.]
  #listing(report.systemic, (1.5fr, 1.2fr, 2fr), ("Pattern", "Agents", "Recommendation"), each => (
    and-under(prose(each.title), "Seen " + str(each.occurrences) + " times"), each.who, prose(each.recommendation),
  ), "the JSON report")
]

#if report.corrections != () [
  = Corrections not yet applied

  #lead[People corrected these agents, and the journal does not show that it was acted on.]
  #list(..first(report.corrections, report.room.rows).map(prose))
  #rest(report.corrections, report.room.rows, "`trustsweep govern wal`")
]

#let gap(each) = (
  and-under(strongly(each.who), if each.owner != none [Owner: #each.owner]), each.what, prose(each.why),
)
#let gap-columns = (1.5fr, 1.1fr, 3fr)
#if report.gaps != () or report.caveats != () [
  = What was not measured

  #if report.gaps != () [
    #lead[These are set up and did not work. Nothing here counts as a pass, or as a fix.]
    #let headers = ("Agent or system", "What", "Why, and how to mend it")
    #listing(report.gaps, gap-columns, headers, gap, "the JSON report", most: 500)
  ]
  #if report.caveats != () [
    #if report.gaps != () [== Left out, though nothing failed]
    #listing(report.caveats, gap-columns, ("Agents", "What", "Why, and how to mend it"), gap, "the JSON report")
  ]
]

= Coverage of standards

#lead(report.coverage_text)

#for standard in report.coverage {
  block(breakable: false, above: 14pt, {
    heading(level: 2, standard.name)
    ruled(
      (102pt, 1.15fr, 64pt, 1fr, 48pt), ("Item", "Evidence relevant to", "Agents", "Evidence from", "Open faults"),
      standard.items.map(item => {
        let shown = if item.agents == 0 { text.with(muted) } else { it => it }
        let causes = if item.open_causes == none { text(muted)[–] } else { str(item.open_causes) }
        (shown(item.id), shown(item.name), shown(item.tested), text(muted, item.evidence), causes)
      }),
      align: (left, left, left, left, right), padding: 3.4pt,
    )
  })
}

// One block, so that the last page never holds a few lines alone.
#block(breakable: false, above: 24pt)[
  #let defined(entries) = fields(
    entries.map(each => (text(ink, strongly(each.name)), prose(each.text))), width: 110pt, gap: 9pt,
  )
  = Method and glossary

  #v(4pt)
  #defined(report.method)

  == Words

  #v(4pt)
  #defined(report.glossary)
]

package org.apache.spark.sql.relylab

import org.apache.spark.sql.SparkSessionExtensions
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.sql.catalyst.plans._
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.connector.catalog.constraints.ForeignKey
import org.apache.spark.sql.execution.datasources.LogicalRelation
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation

class LabExtensions extends (SparkSessionExtensions => Unit) {
  override def apply(extensions: SparkSessionExtensions): Unit = extensions.injectOptimizerRule(_ => TrustRely)
}

/**
 * A model of Photon's RELY rewrites, built from two published reports. Each rewrite is correct when
 * the keys hold. Spark's own rules do the rest, e.g. fold `count(*) > 1` to an empty relation.
 */
object TrustRely extends Rule[LogicalPlan] with PredicateHelper {
  override def apply(plan: LogicalPlan): LogicalPlan =
    if (!isOn("relylab.rewrites")) plan
    else if (isOn("relylab.foldWindows")) foldWindows(published(plan))
    else published(plan)

  private def isOn(setting: String): Boolean = conf.getConfString(setting, "0") == "1"

  /** A rewrite that nobody has reported: a window partitioned by a key sees one row. */
  private def foldWindows(plan: LogicalPlan): LogicalPlan = plan.transformUp {
    case w: Window if isUnique(w.child, w.partitionSpec) =>
      val folded = w.windowExpressions.map(_.transform {
        case WindowExpression(_: RowNumber, _) => Literal(1)
        case e @ WindowExpression(a: AggregateExpression, _) => oneRow(a).getOrElse(e)
      }.asInstanceOf[NamedExpression])
      if (folded.exists(_.exists(_.isInstanceOf[WindowExpression]))) w else Project(w.child.output ++ folded, w.child)
  }

  private def published(plan: LogicalPlan): LogicalPlan = plan.transformUp {
    case Aggregate(groups, outputs, child, _) if isUnique(child, groups) && outputs.forall(oneRowPossible) =>
      Project(outputs.map(_.transform { case a: AggregateExpression => oneRow(a).get }.asInstanceOf[NamedExpression]), child)
    case agg: Aggregate => agg.transformExpressions {
      case a: AggregateExpression if a.isDistinct && isUnique(agg.child, a.aggregateFunction.children ++ agg.groupingExpressions) =>
        a.copy(isDistinct = false)
    }
    case project @ Project(_, join: Join) => withoutJoin(join, project.references).fold(project)(c => project.copy(child = c))
  }

  /** The column that `e` maps one-to-one: `key` and `key + 0` count, `cast(key as string)` does not. */
  private def column(e: Expression): Option[Attribute] = e match {
    case a: Attribute => Some(a)
    case Alias(child, _) => column(child)
    case _: Add | _: Subtract if e.children.count(_.foldable) == 1 => e.children.find(!_.foldable).flatMap(column)
    case _ => None
  }

  /** Do RELY keys promise that no two rows of `plan` agree on all of `exprs`? */
  private def isUnique(plan: LogicalPlan, exprs: Seq[Expression]): Boolean = {
    val columns = AttributeSet(exprs.flatMap(column)).intersect(plan.outputSet)
    plan match {
      case LabRelation(table) =>
        val names = plan.output.filter(columns.contains).map(_.name.toLowerCase)
        table.declared.filter(_.rely).flatMap(Metastore.keyColumns).exists(_.forall(names.contains))
      // The benchmark's Parquet tables cannot hold a constraint, so a property names their key.
      case files: LogicalRelation =>
        files.catalogTable.flatMap(_.properties.get("relylab.key")).exists(key => columns.exists(_.name == key))
      case Project(list, child) => isUnique(child, list.filter(e => columns.contains(e.toAttribute)))
      case _: Filter | _: Sort | _: Window | _: GlobalLimit | _: LocalLimit | Join(_, _, LeftSemi | LeftAnti, _, _) =>
        isUnique(plan.children.head, columns.toSeq)
      case Join(left, right, kind @ (Inner | LeftOuter), Some(on), _) =>
        def keeps(side: LogicalPlan, other: LogicalPlan) = isUnique(side, columns.toSeq) && matchesOnce(side, other, on)
        keeps(left, right) || (kind == Inner && keeps(right, left))
      case _ => false
    }
  }

  private def oneRowPossible(e: Expression): Boolean =
    !e.exists { case a: AggregateExpression => oneRow(a).isEmpty; case _ => false }

  /** An aggregate's value over a group of exactly one row. */
  private def oneRow(a: AggregateExpression): Option[Expression] = {
    val args = a.aggregateFunction.children
    val kept = a.filter.getOrElse(Literal.TrueLiteral)
    Some(a.aggregateFunction).collect {
      case _: Count => If((kept +: args.map(IsNotNull)).reduce(And), Literal(1L), Literal(0L))
      case _: Sum | _: Min | _: Max | _: Average | _: First | _: Last =>
        If(kept, Cast(args.head, a.dataType, Some(conf.sessionLocalTimeZone)), Literal(null, a.dataType))
    }
  }

  /** The side of `join` that can stand for it, when only `used` columns are read. */
  private def withoutJoin(join: Join, used: AttributeSet): Option[LogicalPlan] = {
    def keep(side: LogicalPlan, other: LogicalPlan, outer: Boolean) = join.condition
      .filter(on => used.subsetOf(side.outputSet) && matchesOnce(side, other, on))
      .flatMap { on =>
        if (outer) Some(side)
        else Option.when(alwaysMatches(side, other, on))(
          Filter(equalities(side, other, on).map(p => IsNotNull(p._1): Expression).reduce(And), side))
      }
    join.joinType match {
      case LeftOuter => keep(join.left, join.right, outer = true)
      case RightOuter => keep(join.right, join.left, outer = true)
      case Inner => keep(join.left, join.right, outer = false).orElse(keep(join.right, join.left, outer = false))
      case _ => None
    }
  }

  /** The `side = other` conjuncts of a join condition. */
  private def equalities(side: LogicalPlan, other: LogicalPlan, on: Expression): Seq[(Expression, Expression)] =
    splitConjunctivePredicates(on).collect { case EqualTo(a, b) => Seq(a -> b, b -> a) }.flatten
      .filter { case (a, b) => canEvaluate(a, side) && canEvaluate(b, other) }

  private def matchesOnce(side: LogicalPlan, other: LogicalPlan, on: Expression): Boolean =
    isUnique(other, equalities(side, other, on).map(_._2))

  /** Is `on` exactly a RELY foreign key from `side` to the whole, unfiltered table `other`? */
  private def alwaysMatches(side: LogicalPlan, other: LogicalPlan, on: Expression): Boolean = {
    val pairs = equalities(side, other, on).flatMap { case (a, b) => origin(a, side).zip(origin(b, other)) }
    val whole = other.collect { case p => p }.forall(p => p.isInstanceOf[Project] || p.isInstanceOf[LeafNode])
    whole && pairs.size == splitConjunctivePredicates(on).size && pairs.head._1._1.declared.exists {
      case fk: ForeignKey if fk.rely =>
        val child = pairs.head._1._1
        Metastore.parent(child, fk).exists { case (parent, _) =>
          pairs.toSet == Metastore.names(fk.columns).map(child -> _).zip(Metastore.names(fk.referencedColumns).map(parent -> _)).toSet
        }
      case _ => false
    }
  }

  /** The table column that `e` is an unchanged copy of. */
  private def origin(e: Expression, plan: LogicalPlan): Option[(LabTable, String)] = (e, plan) match {
    case (Alias(child, _), _) => origin(child, plan)
    case (a: Attribute, LabRelation(table)) => plan.output.find(_.exprId == a.exprId).map(table -> _.name.toLowerCase)
    case (a: Attribute, Project(list, child)) => list.find(_.exprId == a.exprId).flatMap(origin(_, child))
    case (a: Attribute, _: Filter | _: Join) => plan.children.find(_.outputSet.contains(a)).flatMap(origin(a, _))
    case _ => None
  }

  private object LabRelation {
    def unapply(plan: LogicalPlan): Option[LabTable] =
      Some(plan).collect { case r: DataSourceV2Relation => r.table }.collect { case t: LabTable => t }
  }
}

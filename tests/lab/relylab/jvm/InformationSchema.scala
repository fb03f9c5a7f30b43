package org.apache.spark.sql.relylab

import org.apache.spark.sql.catalyst.{CatalystTypeConverters, InternalRow}
import org.apache.spark.sql.connector.catalog.View
import org.apache.spark.sql.connector.catalog.constraints._
import org.apache.spark.sql.types.StructType

/** The parts of Unity Catalog's information_schema that dbt-databricks reads. */
object InformationSchema {
  private val Rel = "table_catalog table_schema table_name"
  private val Con = "constraint_catalog constraint_schema constraint_name"

  def load(path: Path): Option[LabTable] = {
    val relations = Metastore.relations.toSeq.filter { case (p, _) => path.catalog == "system" || p.catalog == path.catalog }
    val constraints = relations.collect { case (_, t: LabTable) => t.declared.map(t -> _) }.flatten
    def id(t: LabTable, c: Constraint) = t.path.parts.init :+ c.name

    // Columns are "name" (a string) or "name:type".
    def table(columns: String, rows: Seq[Seq[Any]] = Nil) = Some(new LabTable(
      path,
      StructType.fromDDL(columns.split(" ").map(c => if (c.contains(":")) c.replace(':', ' ') else s"$c string").mkString(",")),
      rows = rows.map(r => InternalRow.fromSeq(r.map(CatalystTypeConverters.convertToCatalyst))).toVector))

    if (path.schema != "information_schema") None else path.table match {
      case "tables" => table(s"$Rel table_type data_source_format table_owner comment last_altered:timestamp",
        for ((p, r) <- relations) yield p.parts ++
          (if (r.isInstanceOf[View]) Seq("VIEW", null) else Seq("MANAGED", r.properties.get("provider").toUpperCase)) ++
          Seq("lab", r.properties.get("comment"), null))
      case "views" => table(s"$Rel view_definition", relations.collect { case (p, v: View) => p.parts :+ v.queryText })
      case "columns" => table(s"$Rel column_name ordinal_position:int is_nullable full_data_type comment",
        for ((p, r) <- relations; (c, i) <- r.columns.zipWithIndex)
          yield p.parts ++ Seq[Any](c.name, i, if (c.nullable) "YES" else "NO", c.dataType.catalogString, c.comment))
      // As on Databricks, nothing here tells RELY from NORELY.
      case "table_constraints" => table(s"$Con $Rel constraint_type enforced",
        for ((t, c) <- constraints; kind <- kind(c)) yield id(t, c) ++ t.path.parts ++ Seq(kind, "NO"))
      case "key_column_usage" => table(s"$Con $Rel column_name ordinal_position:int",
        for ((t, c) <- constraints; (name, i) <- columns(c).zipWithIndex)
          yield id(t, c) ++ t.path.parts ++ Seq[Any](name, i + 1))
      case "referential_constraints" => table(s"$Con ${Con.replace("constraint_", "unique_constraint_")}",
        constraints.collect { case (t, fk: ForeignKey) =>
          Metastore.parent(t, fk).map { case (p, key) => id(t, fk) ++ id(p, key) }
        }.flatten)
      case "table_tags" => table("catalog_name schema_name table_name tag_name tag_value")
      case "column_tags" => table("catalog_name schema_name table_name column_name tag_name tag_value")
      case "column_masks" => table(s"$Rel column_name mask_name using_columns")
      case "row_filters" => table(s"$Rel filter_name target_columns")
      case _ => None
    }
  }

  private def kind(c: Constraint): Option[String] = Some(c).collect {
    case _: PrimaryKey => "PRIMARY KEY"
    case _: ForeignKey => "FOREIGN KEY"
    case _: Unique => "UNIQUE"
  }

  private def columns(c: Constraint): Seq[String] = c match {
    case fk: ForeignKey => Metastore.names(fk.columns)
    case _ => Metastore.keyColumns(c).getOrElse(Nil)
  }
}

"""Summaries and their writers."""

from tfcompat._src.names.table import export, export_module

_V1 = "v1.summary python.summary.summary"
_OPS = "python.ops.summary_ops_v2"
_CONTRIB = "tf1.contrib.summary"

export("summary.v1", "scalar histogram image audio text tensor_summary merge merge_all", to=_V1)
export("summary.v1", "clean_tag collect summary_scope", to="python.ops.summary_op_util")
export("summary.file_writer", "FileWriter FileWriterCache", to=_V1)
export("summary.file_writer", "FileWriter _PLUGINS_DIR=PLUGINS_DIR", to="python.summary.writer.writer")
export("summary.file_writer", "FileWriterCache", to="python.summary.writer.writer_cache")
export("summary.file_writer", "EventFileWriter", to="python.summary.writer.event_file_writer")
export(
    "summary.file_writer",
    "SummaryWriter=FileWriter SummaryWriterCache=FileWriterCache",
    to="python.training.summary_io",
)
export("formats.events", "summary_iterator", to="python.training.summary_io")
export(
    "summary.plugin_assets",
    "PluginAsset get_plugin_asset get_all_plugin_assets",
    to="python.summary.plugin_asset",
)

export("summary.v2", "scalar histogram image audio text graph", to="v2.summary")
export("summary.v2", "graph", to=_OPS)
export("summary.recording", "record_if should_record_summaries write", to=f"v2.summary {_OPS}")
export("summary.recording", "get_step set_step summary_scope write_raw_pb", to=f"v2.summary.experimental {_OPS}")
export("summary.recording", "all_v2_summary_ops", to=f"v1.summary {_OPS}")
export("summary.recording", "has_default_writer _summary_state=state", to=_OPS)
export("summary.writers", "SummaryWriter create_file_writer create_noop_writer flush", to="v2.summary")
export(
    "summary.writers",
    "SummaryWriter ResourceSummaryWriter NoopSummaryWriter create_file_writer_v2=create_file_writer create_noop_writer",
    to=_OPS,
)
export(
    "summary.writers",
    "SummaryWriter create_file_writer=create_shared_file_writer flush summary_writer_initializer_op",
    to=f"{_CONTRIB} {_OPS}",
)
export("summary.writers", "create_summary_file_writer=create_shared_file_writer", to=f"{_CONTRIB} {_OPS}")
export("summary.traces", "trace_on trace_off trace_export", to=f"v2.summary {_OPS}")
export("summary.traces", "run_metadata run_metadata_graphs", to=_OPS)
export(
    "summary.contrib",
    "always_record_summaries never_record_summaries record_summaries_every_n_global_steps scalar histogram image "
    "audio generic import_event initialize eval_dir",
    to=f"{_CONTRIB} {_OPS}",
)
export("summary.contrib", "initialize", to="v1.summary")
export("summary.contrib", "graph", to=_CONTRIB)
export("summary.contrib", "graph_v1=graph", to=_OPS)
export(
    "summary.recording",
    "all_summary_ops=all_v2_summary_ops should_record_summaries=should_record_summaries_v1",
    to=_CONTRIB,
)
export("testing.fake_summary_writer", "FakeSummaryWriter", to="python.summary.writer.fake_summary_writer")
export("formats.events", "EventsWriter", to="python.pywrap_tensorflow python.client._pywrap_events_writer")
export_module("tensorboard.plugins.projector", to="tf1.contrib.tensorboard.plugins.projector", foreign=True)

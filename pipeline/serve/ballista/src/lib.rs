//! `ballista-node scheduler|executor [OPTIONS]`: Ballista's own two servers, with their own options.
//!
//! They differ from Ballista's published binaries in their functions: both know pagelake's, and the executor also has
//! DataFusion's list functions, such as `array_has`. The scheduler also fails the jobs of a lost executor. The client
//! plans each query, in `pagelake_session`.

mod executor_loss;

use std::error::Error;
use std::sync::Arc;

use ballista_core::object_store::{
    runtime_env_with_s3_support, session_config_with_s3_support, session_state_with_s3_support,
};
use ballista_core::registry::BallistaFunctionRegistry;
use ballista_executor::executor_process::{ExecutorProcessConfig, start_executor_process};
use ballista_scheduler::config::SchedulerConfig;
use ballista_scheduler::scheduler_process::start_grpc_service_with_listener;
use clap::Parser;
use datafusion::common::exec_err;
use datafusion::execution::FunctionRegistry;
use datafusion::functions_nested::all_default_nested_functions;
use tokio::net::TcpListener;

use executor_loss::Executors;

/// Runs the server that the command line names, until it stops.
pub fn run() -> Result<(), Box<dyn Error>> {
    tracing_subscriber::fmt().with_ansi(false).with_env_filter("info").init();
    // Plans are decoded recursively.
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(64 << 20).build()?;
    match std::env::args().nth(1).as_deref() {
        Some("scheduler") => runtime.block_on(scheduler()),
        Some("executor") => runtime.block_on(executor()),
        _ => Err("usage: ballista-node scheduler|executor [OPTIONS]".into()),
    }
}

/// Ballista's options, as they apply here. It has no authentication, and by default would listen on every interface.
fn options<T: Parser>() -> T {
    let command = T::command().mut_args(|option| match option.get_id().as_str() {
        "bind_host" => option.default_value("127.0.0.1"),
        "stage_max_failures" => option.help("Ignored: the client submits the whole job again."),
        _ => option,
    });
    T::from_arg_matches(&command.get_matches_from(std::env::args().skip(1))).unwrap_or_else(|error| error.exit())
}

async fn scheduler() -> Result<(), Box<dyn Error>> {
    let options: ballista_scheduler::config::Config = options();
    let listener = TcpListener::bind(format!("{}:{}", options.bind_host, options.bind_port)).await?;
    let executors = Arc::new(Executors::default());
    let registered = Arc::clone(&executors);
    let mut config = SchedulerConfig::try_from(options)?;
    config.override_config_producer = Some(Arc::new(session_config_with_s3_support));
    config.override_session_builder = Some(Arc::new(move |config| {
        // Each job gets a session, so this refuses the job.
        if !registered.any_active() {
            return exec_err!("the cluster has no executor");
        }
        let mut state = session_state_with_s3_support(config)?;
        pagelake_functions::all().try_for_each(|function| state.register_udf(function).map(drop))?;
        pagelake_functions::aggregates().try_for_each(|function| state.register_udaf(function).map(drop))?;
        Ok(state)
    }));
    let scheduler = executors.scheduler(config).await?;
    tracing::info!("listening on {}", listener.local_addr()?);
    Ok(start_grpc_service_with_listener(listener, scheduler).await?)
}

async fn executor() -> Result<(), Box<dyn Error>> {
    let mut functions = BallistaFunctionRegistry::default();
    functions.scalar_functions.extend(
        all_default_nested_functions()
            .into_iter()
            .chain(pagelake_functions::all())
            .map(|function| (function.name().to_owned(), function)),
    );
    let aggregates = pagelake_functions::aggregates().map(|function| (function.name().to_owned(), function));
    functions.aggregate_functions.extend(aggregates);
    let config = ExecutorProcessConfig {
        override_function_registry: Some(Arc::new(functions)),
        override_config_producer: Some(Arc::new(session_config_with_s3_support)),
        override_runtime_producer: Some(Arc::new(runtime_env_with_s3_support)),
        ..options::<ballista_executor::config::Config>().try_into()?
    };
    Ok(start_executor_process(Arc::new(config)).await?)
}

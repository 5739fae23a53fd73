create temporary view flights using jdbc options (
  url '${secret.flights_jdbc_url}', dbtable 'flights', fetchsize 10000,
  partitionColumn 'month', lowerBound 1, upperBound 13, numPartitions 4
);
create temporary view airlines using jdbc options (
  url '${secret.flights_jdbc_url}', dbtable 'airlines'
);
select carrier,
       airline,
       count(*) as flights,
       sum(distance) as miles,
       cast(avg(arr_delay) as decimal(6, 2)) as mean_delay
from flights join airlines using (carrier)
group by carrier, airline
order by mean_delay desc
